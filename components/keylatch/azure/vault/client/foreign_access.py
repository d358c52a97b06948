"""Everyone who has been given access on a vault itself, and who of them its stack does not declare."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from keylatch.azure.client.arm import Json
from keylatch.azure.client.vaults import by_kind
from keylatch.azure.client.worker import AzureSession, AzureWorker
from keylatch.azure.vault.wire import DeclaredGrant, VaultExclusiveAccessInputs


@dataclass(frozen=True)
class Foreign:
    """A role assignment, or what an access policy allows beyond what is declared. Ids are in lower case."""

    id: str
    principal_id: str
    description: str
    remove: Callable[[], None]
    is_keylatchs: bool = False
    """Never for a policy: Azure does not record who made one."""


def foreign_access(azure: AzureSession, wanted: VaultExclusiveAccessInputs) -> list[Foreign]:
    """Raises unless every list could be read whole. Reader is enough."""
    vault = azure.vaults.find(wanted.vault_id)
    if vault is None:
        return []
    # A vault that uses RBAC ignores its policies. Roles count either way: one may allow writing policies.
    policies = () if wanted.rbac else _foreign_policies(azure, vault, wanted.declared)
    roles = foreign_roles(azure, wanted.vault_id, wanted.declared)
    return sorted([*roles, *policies], key=lambda each: each.description)


def foreign_roles(azure: AzureSession, vault_id: str, declared: Sequence[DeclaredGrant]) -> list[Foreign]:
    """Compared by what they grant. The plugin's own grant may reuse an equal one that it found there."""
    own = {
        (grant.path.lower(), principal_id.lower(), grant.role_id.lower())
        for grant in declared
        for principal_id in grant.principal_ids
    }
    foreign = []
    for each in azure.authorization.made_within(vault_id):
        path, holder = each.scope[len(vault_id) :], each.principal_id.lower()
        if (path.lower(), holder, each.role_id.lower()) not in own:
            role, where = azure.authorization.title(each.definition_id), path.lstrip("/") or "the vault"
            description = f"{role} on {where} for {each.holder}"
            remove = partial(azure.authorization.remove, each)
            foreign.append(Foreign(each.id.lower(), holder, description, remove, each.is_keylatchs))
    return foreign


def _foreign_policies(
    azure: AzureSession, vault: Json, declared: Sequence[DeclaredGrant]
) -> Iterator[Foreign]:
    for entry in vault["properties"].get("accessPolicies") or []:
        holder, application = entry["objectId"].lower(), (entry.get("applicationId") or "").lower()
        own = [
            grant.permissions
            for grant in declared
            if not grant.role_id
            and grant.application_id.lower() == application
            and holder in map(str.lower, grant.principal_ids)
        ]
        if None in own:
            continue
        kept = sorted({permission for permissions in own for permission in permissions or ()})
        held = {
            f"{kind}/{name}".lower() for kind, names in entry["permissions"].items() for name in names or ()
        }
        if beyond := sorted(held - set(map(str.lower, kept))):
            who = f"{holder} through the application {application}" if application else holder
            description = f"{', '.join(beyond)} in the access policy of {who}"
            # A policy of the stack's that was only widened keeps its declared permissions.
            write = ("replace", entry | {"permissions": by_kind(kept)}) if kept else ("remove", entry)
            remove = partial(azure.vaults.write_policy, vault["id"], *write)
            yield Foreign(f"{holder}/{application}", holder, description, remove)


def let_roles_settle(worker: AzureWorker, vault_id: str, what: str, but: Collection[str] = ()) -> None:
    """Waits until the vault's newest role, `but` for those with these ids, is `keylatch:settle` old."""
    made = worker.attempt("the vault's roles", lambda: worker.azure.authorization.made_within(vault_id))
    newest = max((each.created for each in made if each.id.lower() not in but), default=0.0)
    # The cloud's clock may be ahead of ours.
    age = max(0.0, time.time() - newest)
    worker.operation.waiter.pause(worker.timing.settle - age, f"Key Vault to honour {what}")
