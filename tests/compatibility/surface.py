"""What programs and stack files can rely on, as lines of text. A line that is no longer true is a break."""

import dataclasses
import enum
import importlib
import inspect

import click
from pydantic import BaseModel

from keylatch.cli.main import main
from keylatch.core import catalog, wire
from keylatch.core.wire import FunctionType, ResourceType

PUBLIC_PACKAGES = ("keylatch.aws", "keylatch.azure", "keylatch.environment", "keylatch.testing")
REQUIRED = " is required"


def python_api():
    for package in map(importlib.import_module, PUBLIC_PACKAGES):
        for name in package.__all__:
            yield from _described(f"{package.__name__}.{name}", getattr(package, name))


def commands(command=main, path="keylatch"):
    yield path
    for parameter in command.params:
        for spelling in parameter.opts:
            yield from _item(f"{path} {spelling}", parameter.required)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def stack_file_keys(schema):
    def walk(node, path):
        if "$ref" in node:
            yield from walk(schema["$defs"][node["$ref"].rpartition("/")[2]], path)
        for value in node.get("enum", ()):
            yield f"{path} = {value}"
        for key, inner in node.get("properties", {}).items():
            yield from _item(f"{path}.{key}", key in node.get("required", ()))
            yield from walk(inner, f"{path}.{key}")
        repeated = (
            node.get("additionalProperties"),
            node.get("items"),
            *node.get("patternProperties", {}).values(),
        )
        for inner in repeated:
            if isinstance(inner, dict):
                yield from walk(inner, f"{path}.*")
        for inner in (*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ())):
            yield from walk(inner, path)

    return walk(schema, "file")


def plugin_properties():
    """State holds these, so a new one must have a default."""
    for module in (wire, *catalog.load(*(feature.wire for feature in catalog.features()))):
        for each in vars(module).values():
            if isinstance(each, ResourceType):
                yield each.token
                yield from _fields(f"{each.token} input", each.inputs)
                yield from _fields(f"{each.token} output", each.state)
            elif isinstance(each, FunctionType):
                yield each.token


def breaks(released, current):
    """What is gone, and what an old caller leaves out although it is now required."""
    gone = {f"gone: {line}" for line in released - current if not line.endswith(REQUIRED)}
    required = {line for line in current - released if line.endswith(REQUIRED)}
    return sorted(gone | {f"new: {line}" for line in required if _owner(line) in released})


def _owner(line):
    item = line.removesuffix(REQUIRED)
    owner = item[: max(map(item.rfind, "( ."))]
    return owner.removesuffix(" input").removesuffix(" output").removesuffix(".*")


def _item(line, required):
    yield line
    if required:
        yield line + REQUIRED


def _fields(path, model):
    for name, field in model.model_fields.items():
        yield from _item(f"{path} {name}", field.is_required())


def _described(path, thing):
    yield path
    if inspect.isclass(thing) and issubclass(thing, BaseModel):
        yield from _fields(path, thing)
    elif inspect.isclass(thing) and issubclass(thing, enum.Enum):
        yield from (f"{path}.{member.name}" for member in thing)
    elif inspect.isclass(thing):
        yield from _parameters(path, thing)
        for base in (each for each in thing.__mro__ if each.__module__.startswith("keylatch.")):
            attributes = () if dataclasses.is_dataclass(base) else inspect.get_annotations(base)
            for name in {*vars(base), *attributes}:
                if not name.startswith("_"):
                    member = vars(base).get(name)
                    yield from _described(f"{path}.{name}", member if inspect.isfunction(member) else None)
    elif inspect.isfunction(thing):
        yield from _parameters(path, thing)


def _parameters(path, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name != "self":
            variadic = each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
            yield from _item(f"{path}({each.name})", each.default is each.empty and not variadic)
            if each.kind is each.POSITIONAL_OR_KEYWORD:
                yield f"{path}({each.name}) at {position}"
