"""The outputs of the one component in which a stack keeps its history."""

from datetime import datetime

from pydantic import Field

from keylatch.schema.base import Properties
from keylatch.schema.guard import GuardInputs

HISTORY = "keylatch:index:History"
HISTORY_NAME = "history"


class EntryNames(Properties):
    kind: str
    """Its type token."""
    prefix: str
    """What the Pulumi name of an entry within another starts with, such as `app/keys/`."""
    name: str
    """The rest of its Pulumi name, which never changes."""
    entry: str
    """What the program calls it."""
    names: list[str]
    """All that it has been called, the first name first."""

    @property
    def scope(self) -> str:
        return self.prefix or self.kind

    @property
    def first(self) -> str:
        return self.names[0]


class Deletion(Properties):
    """A vault, a KMS key or a replica that was deleted with consent, and can be recovered `until` a time."""

    kind: str
    """The type token of its component."""
    names: list[str]
    """What its entry has been called, and for a KMS key its aliases."""
    type: str
    id: str
    address: str
    """Its ARM id or ARN."""
    until: datetime


class GuardedFacts(Properties):
    before: GuardInputs | None = None
    """What the thing was made with when a run began, if it existed."""
    instance: str = ""
    inputs: str = ""
    """Digests of the thing at that time."""
    declared: GuardInputs
    """What that run went on to ask for."""


class HistoryOutputs(Properties):
    stack: str = ""
    entries: list[EntryNames] = Field(default_factory=list)
    facts: dict[str, GuardedFacts] = Field(default_factory=dict)
    """By the types of a guard's parents, and its name."""
    deletions: list[Deletion] = Field(default_factory=list)
