"""What the models take at a place in the stack file."""

from collections.abc import Iterator, Mapping
from functools import cache
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic.alias_generators import to_camel

from keylatch.settings.base import Model, is_model
from keylatch.settings.findings import KeyPath
from keylatch.settings.stack import Stack


@cache
def file_keys(model: type[Model]) -> Mapping[str, Any]:
    return {to_camel(name): field.annotation for name, field in model.model_fields.items()}


def keys_at(path: KeyPath) -> list[str]:
    return list({key: None for model in types_at(path) if is_model(model) for key in file_keys(model)})


def types_at(path: KeyPath) -> list[Any]:
    return list(_types_within(Stack, path))


def _types_within(annotation: Any, path: KeyPath) -> Iterator[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, UnionType):
        for member in arguments[:1] if origin is Annotated else arguments:
            yield from _types_within(member, path)
    elif annotation is Any:
        yield Any
    elif not path:
        yield annotation
        if is_model(annotation) and annotation.shorthand:
            yield from _types_within(annotation, (to_camel(annotation.shorthand),))
    elif is_model(annotation):
        yield from _types_within(file_keys(annotation).get(str(path[0])), path[1:])
    elif arguments:
        yield from _types_within(arguments[0 if isinstance(path[0], int) else -1], path[1:])
