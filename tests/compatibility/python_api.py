"""The constructors that programs call: each field's name, its position, and whether it is required."""

import enum
import importlib
import inspect

import pulumi
from pydantic import BaseModel

PACKAGES = ("keylatch.aws", "keylatch.azure")
REQUIRED = " is required"


def constructors():
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            exported = getattr(package, name)
            if inspect.isclass(exported) and not issubclass(exported, enum.Enum | dict):
                yield from constructor(f"{package.__name__}.{name}", exported)


def constructor(path, kind):
    yield path
    fields = _model_fields(kind) if issubclass(kind, BaseModel) else _parameters(kind)
    for name, position, is_required in fields:
        # A component's first parameter is its Pulumi name, which programs pass by position.
        is_named = not (position == 0 and issubclass(kind, pulumi.Resource))
        line = f"{path}({name if is_named else 'first'})"
        yield from item(line, is_required)
        if position is not None:
            yield f"{line} at {position}"


def item(line, is_required):
    yield line
    if is_required:
        yield line + REQUIRED


def _model_fields(model):
    positional = [name for name, field in model.model_fields.items() if field.kw_only is False]
    for name, field in model.model_fields.items():
        yield name, positional.index(name) if name in positional else None, field.is_required()


def _parameters(kind):
    for position, each in enumerate(inspect.signature(kind).parameters.values()):
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield each.name, None if each.kind is each.KEYWORD_ONLY else position, each.default is each.empty
