"""The record in state of what a guarded thing was made with."""

from pydantic import field_validator

from keylatch.rules.facts import migrated
from keylatch.schema.base import Properties, ResourceType, State


class GuardInputs(Properties):
    identifying: dict[str, str]
    permanent: dict[str, str]

    _migrate = field_validator("identifying", "permanent", mode="before")(migrated)


GUARD = ResourceType("keylatch:index:Guard", GuardInputs, State)
