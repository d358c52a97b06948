"""Reads the sections into a Stack, and says in plain words what does not fit.

A part with a mistake is set aside and the rest is read again, so the cross-checks always get a Stack and
one run reports mistakes of both kinds.
"""

from collections.abc import Iterable, Mapping
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from keylatch.rules import names
from keylatch.settings.base import walk
from keylatch.settings.findings import Finding, KeyPath
from keylatch.settings.place import Report
from keylatch.settings.stack import Stack
from keylatch.settings.value_types import keys_at, types_at

_SHAPES = {
    "model_type": "a mapping",
    "dict_type": "a mapping",
    "tuple_type": "a list, like [a, b]",
    "list_type": "a list, like [a, b]",
    "string_type": "text",
}
_SCALARS = {"bool": "true or false", "int": "a whole number", "float": "a number"}


def validate(sections: dict[str, Any], report: Report) -> Stack:
    """Takes what has a mistake out of `sections`."""
    _keep_flags_from_counting(sections)
    while True:
        try:
            return Stack.model_validate(sections, by_name=False)
        except ValidationError as invalid:
            errors: dict[KeyPath, ErrorDetails] = {}
            for error in invalid.errors(include_url=False):
                errors.setdefault(_path(error, sections), error)
            _set_aside(errors, sections, report)


def _keep_flags_from_counting(sections: dict[str, Any]) -> None:
    """pydantic takes true for 1. As text, it is refused like any other word where a number belongs."""
    for path, value in list(walk(sections, ())):
        if isinstance(value, bool):
            types = types_at(path)
            if (int in types or float in types) and bool not in types:
                _holder(sections, path)[path[-1]] = str(value).lower()


def _holder(sections: dict[str, Any], path: KeyPath) -> Any:
    holder: Any = sections
    for part in path[:-1]:
        holder = holder[part]
    return holder


def _set_aside(errors: Mapping[KeyPath, ErrorDetails], sections: dict[str, Any], report: Report) -> None:
    for path, error in errors.items():
        if error["type"] == "extra_forbidden" and (meant := names.nearest(str(path[-1]), keys_at(path[:-1]))):
            # What the misspelt key was meant to say is unknown too.
            report.set_aside.add((*path[:-1], meant))
    doomed = set()
    for path, error in errors.items():
        is_consequence = report.set_aside.has_any_within(path)
        if not is_consequence:
            report.mistakes.append(Finding(path, _explain(error, path)))
        doomed.add(path[:-1] if error["type"] == "missing" else path)
    take_out(doomed, sections, report)


def take_out(paths: Iterable[KeyPath], sections: dict[str, Any], report: Report) -> None:
    # Taking an item out of a list would shift the paths of the others, so the list goes whole.
    doomed = {path[:-1] if isinstance(path[-1], int) else path for path in paths}
    for path in sorted(doomed, key=len, reverse=True):
        del _holder(sections, path)[path[-1]]
        report.set_aside.add(path)


def _path(error: ErrorDetails, sections: object) -> KeyPath:
    """The error's location, without the steps that pydantic adds for a union's members."""
    path: list[str | int] = []
    held: Any = sections
    steps = error["loc"][:-1] if error["type"] == "missing" else error["loc"]
    for step in steps:
        if step in held if isinstance(held, dict) else isinstance(held, list) and isinstance(step, int):
            path.append(step)
            held = held[step]
    return (*path, *error["loc"][len(steps) :])


def _explain(error: ErrorDetails, path: KeyPath) -> str:
    """Shows a value only where a choice, a number or a flag belongs: elsewhere it could be a secret."""
    kind, typed, context = error["type"], error["input"], error.get("ctx", {})
    if kind == "value_error":
        return str(context["error"])
    if kind == "extra_forbidden":
        return f"There is no such key. {names.choices(str(path[-1]), keys_at(path[:-1]))}"
    if kind == "missing":
        return "This is required. Add it."
    if kind == "string_type" and isinstance(typed, int | float):
        return f"This must be text, and YAML reads it as {_shape(typed)}. Quote it."
    if kind in _SHAPES:
        keys = keys_at(path)
        return f"This must be {_SHAPES[kind]}, not {_shape(typed)}." + (
            f" Its keys are: {', '.join(keys)}." if keys else ""
        )
    value = _shape(typed).capitalize() if isinstance(typed, dict | list | None) else names.shown(typed)
    if kind == "literal_error":
        allowed = [each for literal in types_at(path) for each in get_args(literal)]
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


def _shape(typed: object) -> str:
    shapes = {dict: "a mapping", list: "a list", str: "text", bool: "true or false", type(None): "nothing"}
    return shapes.get(type(typed), "a number")
