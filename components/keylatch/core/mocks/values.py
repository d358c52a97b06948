"""Property values: plain Python for tests, and as they travel between a program and the engine."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from google.protobuf import json_format, struct_pb2

from keylatch.core import engine_formats


class _Unknown(str):
    def __repr__(self) -> str:
        return "UNKNOWN"


UNKNOWN: str = _Unknown(engine_formats.UNKNOWN)
"""In a preview, the placeholder for a value that only the cloud can give."""


def decode(wire: struct_pb2.Struct) -> tuple[dict[str, Any], frozenset[str]]:
    """The plain values, and the paths of those that are secret."""
    secrets = set()

    def plain(value: Any, path: str) -> Any:
        if isinstance(value, dict):
            if engine_formats.is_wrapped_secret(value):
                secrets.add(path)
                return plain(value.get("value"), path)
            return {key: plain(value[key], join(path, key)) for key in sorted(value)}
        if isinstance(value, list):
            return [plain(item, join(path, index)) for index, item in enumerate(value)]
        if isinstance(value, float) and value.is_integer():
            return int(value)
        return UNKNOWN if value == UNKNOWN else value

    return plain(json_format.MessageToDict(wire), ""), frozenset(secrets)


def encode(values: Mapping[str, Any], secrets: Collection[str] = ()) -> struct_pb2.Struct:
    wire = struct_pb2.Struct()
    wire.update(
        {key: engine_formats.wrap_secret(value) if key in secrets else value for key, value in values.items()}
    )
    return wire


def join(path: str, step: object) -> str:
    return f"{path}.{step}" if path else str(step)


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list) and value:
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, join(path, step))
    else:
        yield path, value


def is_known(value: Any) -> bool:
    return all(leaf is not UNKNOWN for _, leaf in leaves(value))


def is_within(path: str, others: Collection[str]) -> bool:
    return any(f"{path}.".startswith(f"{other}.") for other in others)


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge at every depth. Anything else in `over` takes the place of what `base` has."""
    result = dict(base)
    for key, value in over.items():
        both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both else value
    return result


def mismatches(actual: Any, expected: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Where `actual` lacks what `expected` has. A mapping may hold more, and None means absent."""
    if isinstance(expected, Mapping) and expected and isinstance(actual, Mapping):
        for key, inner in expected.items():
            yield from mismatches(actual.get(key), inner, join(path, key))
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            yield from mismatches(*pair, join(path, index))
    elif actual != expected:
        yield path, actual, expected


def masked(value: Any, secrets: Collection[str], path: str = "") -> Any:
    """For messages, which end up in the logs of CI."""
    if is_within(path, secrets):
        return "[secret]"
    if isinstance(value, dict):
        return {key: masked(inner, secrets, join(path, key)) for key, inner in value.items()}
    if isinstance(value, list):
        return [masked(inner, secrets, join(path, index)) for index, inner in enumerate(value)]
    return value
