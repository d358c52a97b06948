"""Says in plain words why pydantic refused a value."""

import inspect
import sys
from typing import Any, get_args

from pydantic_core import ErrorDetails

from keylatch.core import names
from keylatch.core.findings import KeyPath
from keylatch.core.value_types import is_model, keys_at, types_at

_SHAPES = {
    "model_type": "a mapping",
    "dict_type": "a mapping",
    "tuple_type": "a list, like [a, b]",
    "list_type": "a list, like [a, b]",
    "string_type": "text",
}
_SCALARS = {"bool": "true or false", "int": "a whole number", "float": "a number"}


def is_output(value: object) -> bool:
    """Without loading Pulumi, which `keylatch check` does not need: where it is not loaded there is none."""
    pulumi = sys.modules.get("pulumi")
    return pulumi is not None and (isinstance(value, pulumi.Output) or inspect.isawaitable(value))


def path_of(error: ErrorDetails, given: object) -> KeyPath:
    """The error's location, without the steps that pydantic adds for a union's members."""
    path: list[str | int] = []
    held: Any = given
    steps = error["loc"][:-1] if error["type"] == "missing" else error["loc"]
    for step in steps:
        if (
            step in held
            if isinstance(held, dict)
            else isinstance(held, list | tuple) and isinstance(step, int)
        ):
            path.append(step)
            held = held[step]
    return (*path, *error["loc"][len(steps) :])


def explain(error: ErrorDetails, root: Any, path: KeyPath, *, in_python: bool = False) -> str:
    """Shows a value only where a choice, a number or a flag belongs: elsewhere it could be a secret."""
    kind, typed, context = error["type"], error["input"], error.get("ctx", {})
    if kind == "extra_forbidden":
        known = keys_at(root, path[:-1], in_python=in_python)
        return f"There is no such {'argument' if in_python else 'key'}. {names.choices(str(path[-1]), known)}"
    if kind == "missing":
        return "This is required. Add it."
    if in_python and kind in ("is_instance_of", "model_type"):
        return _not_the_object(typed, types_at(root, path))
    if is_output(typed):
        return "This decides what is built, so it cannot be an Output. Give a plain value."
    if kind == "value_error":
        return str(context["error"])
    if kind == "string_type" and isinstance(typed, int | float) and not in_python:
        return f"This must be text, and YAML reads it as {_shape(typed)}. Quote it."
    if kind in _SHAPES:
        keys = keys_at(root, path, in_python=in_python)
        return f"This must be {_SHAPES[kind]}, not {_shape(typed)}." + (
            f" Its keys are: {', '.join(keys)}." if keys else ""
        )
    value = _shape(typed).capitalize() if isinstance(typed, dict | list | None) else names.shown(typed)
    if kind == "literal_error":
        allowed = [each for literal in types_at(root, path) for each in get_args(literal)]
        if isinstance(typed, str) and typed.isdigit() and typed in map(str, allowed):
            return f"{value} is text. Write it without quotes."
        return f"{value} is not allowed. {names.choices(str(typed), map(str, allowed))}"
    if expected := _SCALARS.get(kind.partition("_")[0]):
        return f"{value} is not allowed. Write {expected}."
    if kind.endswith(("too_long", "too_short")):
        bound = "at most" if "max_length" in context else "at least"
        limit = context.get("max_length", context.get("min_length"))
        return f"The length is {len(typed)}, and must be {bound} {limit}."
    return f"{value} is not allowed. {error['msg'].replace('Input should', 'It must')}."


def _not_the_object(typed: object, wanted: list[Any]) -> str:
    classes = [each for each in wanted if isinstance(each, type) and each.__module__.startswith("keylatch.")]
    hints = [each.how_to_get for each in classes if not is_model(each) and hasattr(each, "how_to_get")]
    kinds = " or ".join(each.__name__ for each in classes)
    return " ".join([f"This must be an object of the type {kinds}, not {_shape(typed)}.", *hints[:1]])


def _shape(typed: object) -> str:
    shapes = {dict: "a mapping", list: "a list", str: "text", bool: "true or false", type(None): "nothing"}
    shapes |= dict.fromkeys((int, float), "a number")
    package, name = type(typed).__module__.partition(".")[0], type(typed).__name__
    return shapes.get(type(typed), f"{package}'s {name}" if package.startswith("pulumi") else f"a {name}")
