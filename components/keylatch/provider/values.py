"""Property values as the engine sends them, and as handlers want them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct
from pydantic.alias_generators import to_camel

from keylatch.core.engine_formats import UNKNOWN as UNKNOWN
from keylatch.core.engine_formats import is_wrapped_secret, wrap_secret

# The engine has one marker for each type of unknown value.
_UNKNOWNS = {
    UNKNOWN,
    "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
    "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
    "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
    "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
}


def decode(properties: Struct) -> dict[str, Any]:
    """Plain values, with secrets unwrapped and the engine's own bookkeeping left out."""
    plain: dict[str, Any] = _plain(MessageToDict(properties))
    return {name: value for name, value in plain.items() if not name.startswith("__")}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        if is_wrapped_secret(value):
            return _plain(value.get("value"))
        return {name: _plain(item) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return UNKNOWN if isinstance(value, str) and value in _UNKNOWNS else value


def encode(values: Mapping[str, Any], secret: Collection[str] = ()) -> Struct:
    secret_names = set(map(to_camel, secret))
    properties = Struct()
    for name, value in values.items():
        properties[name] = wrap_secret(value) if name in secret_names else value
    return properties


def is_known(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(is_known, value.values()))
    if isinstance(value, list):
        return all(map(is_known, value))
    return bool(value != UNKNOWN)


@dataclass(frozen=True)
class Change:
    """Inputs before and after an edit. In a preview the new ones may be unknown, so they are not parsed."""

    before: Mapping[str, Any]
    after: Mapping[str, Any]
    state: Mapping[str, Any] = field(default_factory=dict)
    """The old outputs, in a diff."""

    def old(self, field: str) -> Any:
        return self.before.get(to_camel(field))

    def new(self, field: str) -> Any:
        return self.after.get(to_camel(field))

    def touches(self, *fields: str) -> bool:
        """An unknown value counts as changed."""
        return any(self.old(field) != self.new(field) for field in fields)

    @property
    def changed(self) -> list[str]:
        return sorted(
            name for name in {*self.before, *self.after} if self.before.get(name) != self.after.get(name)
        )
