"""The vaults that a program declares, what it grants on each, and when it has asked for all its grants."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pulumi

from keylatch.azure.roles import Permissions
from keylatch.core.component import Component
from keylatch.core.per_stack import once_per_stack
from keylatch.core.review import current_review

PrincipalIds = pulumi.Input[Sequence[pulumi.Input[str]]]


class DeclaredAccess:
    """All that the stack grants on one vault. `exclusive_access` removes the rest."""

    def __init__(self, vault_name: str) -> None:
        self._vault_name = vault_name
        self.grants: list[pulumi.Input[Mapping[str, object]]] = []
        self.resources: list[pulumi.Input[pulumi.Resource]] = []
        """What must be in place before anything is removed."""
        self.vault_id: str | None = None
        """In lower case: of a vault that was looked up, or whose step has been declared."""
        self.is_closed = False

    def note_role(
        self, principal_ids: PrincipalIds, role_id: pulumi.Input[str], path: pulumi.Input[str] = ""
    ) -> None:
        """A late role is safe: an assignment that Keylatch makes is also recognised by its name."""
        self.grants.append({"principalIds": principal_ids, "roleId": role_id, "path": path})

    def note_policy(self, principal_ids: PrincipalIds, only: Permissions | None = None) -> None:
        self.refuse_if_closed()
        self.grants.append({"principalIds": principal_ids, "permissions": only.flat() if only else None})

    def refuse_if_closed(self) -> None:
        if self.is_closed:
            raise pulumi.RunError(
                f"The vault {self._vault_name} has `exclusive_access`, and this grant comes after the "
                "program's end, so it would be removed. Move it out of the `apply`: grants take outputs."
            )


@dataclass
class StackVaults:
    declared: dict[Component, DeclaredAccess] = field(default_factory=dict)
    """By vault."""
    last_grants: list[asyncio.Future[Any]] = field(default_factory=list)
    """Steps that may still grant once the program has ended."""
    policy_grants: int = 0
    """How many grants the program has asked for so far, on vaults with access policies."""

    def access_on(self, vault: Component) -> DeclaredAccess:
        return self.declared.setdefault(vault, DeclaredAccess(vault.pulumi_resource_name))

    def access_on_same_vault(self, vault: Component) -> list[DeclaredAccess]:
        """That of `vault`, and of the other components that stand for the same vault in Azure."""
        own = self.access_on(vault)
        others = (each for each in self.declared.values() if each is not own)
        return [own, *(each for each in others if own.vault_id and each.vault_id == own.vault_id)]

    async def all_granted(self) -> None:
        await current_review().program_end.wait()
        await asyncio.gather(*self.last_grants)


@once_per_stack
def stack_vaults() -> StackVaults:
    return StackVaults()
