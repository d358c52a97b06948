"""Whoever can be granted something."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

import pulumi

PrincipalType = Literal["User", "Group", "ServicePrincipal"]


@dataclass(frozen=True)
class Principal:
    name: str
    """Part of its grants' Pulumi names, so it is known at preview and unique in the stack."""
    object_id: pulumi.Input[str]
    type: PrincipalType = "ServicePrincipal"
    renamed_from: str | None = None
    identity_id: pulumi.Input[str] | None = field(default=None, compare=False)
    """The ARM id of a user-assigned identity. Only such a principal's grants can be proved."""
    declared_as: str | None = None
    """What the program calls it, where a rename has left `name` behind."""
    is_replaced: bool = field(default=False, compare=False)
    """This run makes another identity in its place, before it deletes the old one."""

    @classmethod
    def of(cls, object_id: str, principal_type: PrincipalType) -> "Principal":
        """Someone who is not part of the stack."""
        return cls(object_id.lower(), object_id.lower(), principal_type)

    @property
    def principal(self) -> "Principal":
        return self

    @property
    def current_name(self) -> str:
        return self.declared_as or self.name

    @property
    def former_names(self) -> list[str]:
        return [self.renamed_from] if self.renamed_from else []


class Identity(Protocol):
    """A `ManagedIdentity`, a `Principal`, or anything else that has one."""

    @property
    def principal(self) -> Principal: ...
