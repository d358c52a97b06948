"""What a spec takes at a path within it."""

from collections.abc import Iterator, Mapping
from functools import cache
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from keylatch.core.findings import KeyPath


def is_model(annotation: object) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


@cache
def file_keys(model: type[BaseModel]) -> Mapping[str, Any]:
    return {to_camel(name): field.annotation for name, field in model.model_fields.items()}


def members_of(annotation: Any) -> Iterator[Any]:
    """The types that a union stands for, without what annotates them."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, UnionType):
        for member in arguments[:1] if origin is Annotated else arguments:
            yield from members_of(member)
    else:
        yield annotation


def types_at(root: Any, path: KeyPath) -> list[Any]:
    """A field in `path` may be spelt as in the file or as in Python."""
    return [found for member in members_of(root) for found in _types_within(member, path)]


def _types_within(annotation: Any, path: KeyPath) -> list[Any]:
    if annotation is Any:
        return [Any]
    if not path:
        shorthand = getattr(annotation, "shorthand", None) if is_model(annotation) else None
        return [annotation, *(types_at(annotation, (shorthand,)) if shorthand else ())]
    if is_model(annotation):
        field = annotation.model_fields.get(path[0])
        return types_at(field.annotation if field else file_keys(annotation).get(str(path[0])), path[1:])
    arguments = get_args(annotation)
    return types_at(arguments[0 if isinstance(path[0], int) else -1], path[1:]) if arguments else []


def keys_at(root: Any, path: KeyPath, *, in_python: bool = False) -> list[str]:
    models = filter(is_model, types_at(root, path))
    return list(
        {key: None for each in models for key in (each.model_fields if in_python else file_keys(each))}
    )
