"""The step that removes from a vault all access that the stack does not declare."""

import pulumi

from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.vault.stack_vaults import DeclaredAccess, stack_vaults
from keylatch.azure.vault.wire import VAULT_EXCLUSIVE_ACCESS
from keylatch.core.component import Component
from keylatch.core.resources import PluginResource, unprotected
from keylatch.core.review import current_review
from keylatch.core.sdk_internals import value_of


def ledger_of(vault: Component) -> DeclaredAccess:
    return stack_vaults().access_on(vault)


def note_reference(vault: Component, vault_id: str) -> None:
    """A stack may name its own vault as it would another team's, and those grants are its own too."""
    access = stack_vaults().access_on(vault)
    access.vault_id = vault_id.lower()
    access.is_closed = any(each.is_closed for each in stack_vaults().access_on_same_vault(vault))


def remove_undeclared_access(vault: Component, vault_id: pulumi.Output[str], *, rbac: bool) -> None:
    vaults = stack_vaults()

    async def declare() -> None:
        await vaults.all_granted()
        vaults.access_on(vault).vault_id = (await value_of(vault_id) or "").lower()
        accesses = vaults.access_on_same_vault(vault)
        for access in accesses:
            access.is_closed = True
        declared = [grant for each in accesses for grant in each.grants]
        inputs = {"vault_id": vault_id, "rbac": rbac, "declared": declared}
        # Coming last also keeps its writes apart from those of the stack's access policies.
        ahead = (resource for each in accesses for resource in each.resources)
        options = unprotected(vault.child_options(*ahead, provider=azure_plugin(vault)))
        name = f"{vault.pulumi_resource_name}/exclusive-access"
        PluginResource(VAULT_EXCLUSIVE_ACCESS, name, inputs, options)

    current_review().program_end.then(declare)
