"""Keeps a list of all that a stack grants on a vault, for the step that removes the rest."""

from collections.abc import Mapping, Sequence
from weakref import WeakKeyDictionary

import pulumi

from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.roles import Permissions
from keylatch.azure.vault.stack_vaults import stack_vaults
from keylatch.azure.vault.wire import VAULT_EXCLUSIVE_ACCESS
from keylatch.core.component import Component
from keylatch.core.resources import PluginResource, unprotected
from keylatch.core.review import current_review

PrincipalIds = pulumi.Input[Sequence[pulumi.Input[str]]]


class Ledger:
    def __init__(self, vault_name: str) -> None:
        self._vault_name = vault_name
        self.grants: list[pulumi.Input[Mapping[str, object]]] = []
        self.resources: list[pulumi.Resource] = []
        """What must be in place before anything is removed."""
        self.vault_id: str | None = None
        """In lower case: of a vault that was looked up, or whose step has been declared."""
        self.is_closed = False

    def note_role(
        self, principal_ids: PrincipalIds, role_id: pulumi.Input[str], path: pulumi.Input[str] = ""
    ) -> None:
        """Never too late: an assignment that Keylatch makes is also known by its name."""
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


# By stack, because tests run many programs in one process.
_ledgers: WeakKeyDictionary[pulumi.Resource, dict[Component, Ledger]] = WeakKeyDictionary()


def ledger_of(vault: Component) -> Ledger:
    return _in_stack(vault).setdefault(vault, Ledger(vault.pulumi_resource_name))


def note_reference(vault: Component, vault_id: str) -> None:
    """A stack may name its own vault as it would another team's, and those grants are its own too."""
    ledger = ledger_of(vault)
    ledger.vault_id = vault_id.lower()
    ledger.is_closed = any(each.is_closed for each in _alike(vault))


def remove_undeclared_access(vault: Component, vault_id: pulumi.Output[str], *, rbac: bool) -> None:
    async def declare() -> None:
        await stack_vaults().all_granted()
        ledger_of(vault).vault_id = (await vault_id.future() or "").lower()
        ledgers = _alike(vault)
        for ledger in ledgers:
            ledger.is_closed = True
        declared = [grant for each in ledgers for grant in each.grants]
        inputs = {"vault_id": vault_id, "rbac": rbac, "declared": declared}
        # Coming last also keeps its writes apart from those of the stack's access policies.
        ahead = (resource for each in ledgers for resource in each.resources)
        options = unprotected(vault.child_options(*ahead, provider=azure_plugin(vault)))
        name = f"{vault.pulumi_resource_name}/exclusive-access"
        PluginResource(VAULT_EXCLUSIVE_ACCESS, name, inputs, options)

    current_review().program_end.then(declare)


def _alike(vault: Component) -> list[Ledger]:
    """Its own ledger, and the others of the same vault in Azure."""
    own = ledger_of(vault)
    others = (each for each in _in_stack(vault).values() if each is not own)
    return [own, *(each for each in others if own.vault_id and each.vault_id == own.vault_id)]


def _in_stack(vault: Component) -> dict[Component, Ledger]:
    return _ledgers.setdefault(pulumi.runtime.get_root_resource() or vault, {})
