"""How Pulumi's engine writes URNs, unknown values, secrets and config values."""

import json
from typing import Any, NamedTuple

UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
# From `sdk/go/common/resource/sig` of pulumi/pulumi.
_SIGNATURE = "4dabf18193072939515e22adb298388d"
_SECRET = "1b47061264138c4ac30d75fd1eb44270"


def wrap_secret(value: Any) -> dict[str, Any]:
    return {_SIGNATURE: _SECRET, "value": value}


def is_wrapped_secret(value: Any) -> bool:
    return isinstance(value, dict) and value.get(_SIGNATURE) == _SECRET


def config_value(text: str) -> Any:
    """The engine hands over mappings and lists as JSON, and text as it is."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


class Urn(NamedTuple):
    stack: str = ""
    project: str = ""
    qualified_type: str = ""
    """The types of the resource's ancestors and its own, joined by `$`."""
    name: str = ""

    @classmethod
    def parse(cls, text: str) -> "Urn":
        """Missing parts are empty: the engine's events about a whole run have an empty URN."""
        return cls(*text.removeprefix("urn:pulumi:").split("::", 3))

    @property
    def type(self) -> str:
        return self.qualified_type.rpartition("$")[2]

    @property
    def ancestor_types(self) -> list[str]:
        """The parent's is last. Empty at the top of the stack."""
        return self.qualified_type.split("$")[:-1]
