"""Everyone who has been given access on a vault itself, and who of them its stack does not declare."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from keylatch.azure.client.arm import Json
from keylatch.azure.client.authorization import RecordedAssignment
from keylatch.azure.client.vaults import by_kind
from keylatch.azure.client.worker import AzureSession
from keylatch.azure.vault.wire import DeclaredGrant, VaultExclusiveAccessInputs


@dataclass(frozen=True)
class ForeignRole:
    assignment: RecordedAssignment
    description: str

    @property
    def id(self) -> str:
        return self.assignment.id.lower()

    @property
    def principal_id(self) -> str:
        return self.assignment.principal_id.lower()

    @property
    def is_keylatchs(self) -> bool:
        return self.assignment.is_keylatchs

    def remove(self, azure: AzureSession) -> None:
        azure.authorization.remove(self.assignment)


@dataclass(frozen=True)
class ForeignPolicy:
    vault_id: str
    entry: Json
    kept: Sequence[str]
    """The declared permissions, where the policy is the stack's and was only widened."""
    description: str
    is_keylatchs = False
    """Azure does not record who made a policy."""

    @property
    def id(self) -> str:
        return f"{self.entry['objectId']}/{self.entry.get('applicationId') or ''}".lower()

    @property
    def principal_id(self) -> str:
        return str(self.entry["objectId"]).lower()

    def remove(self, azure: AzureSession) -> None:
        if self.kept:
            azure.vaults.write_policy(
                self.vault_id, "replace", self.entry | {"permissions": by_kind(self.kept)}
            )
        else:
            azure.vaults.write_policy(self.vault_id, "remove", self.entry)


Foreign = ForeignRole | ForeignPolicy


def foreign_access(azure: AzureSession, wanted: VaultExclusiveAccessInputs) -> list[Foreign]:
    """Raises unless every list could be read whole. Reader is enough."""
    vault = azure.vaults.find(wanted.vault_id)
    if vault is None:
        return []
    # A vault that uses RBAC ignores its policies. Roles count either way: one may allow writing policies.
    policies = () if wanted.rbac else _foreign_policies(vault, wanted.declared)
    roles = foreign_roles(azure, wanted.vault_id, wanted.declared)
    return sorted([*roles, *policies], key=lambda each: each.description)


def foreign_roles(azure: AzureSession, vault_id: str, declared: Sequence[DeclaredGrant]) -> list[ForeignRole]:
    """Compared by what they grant. The plugin's own grant may reuse an equal one that it found there."""
    own = {
        (grant.path.lower(), principal_id.lower(), grant.role_id.lower())
        for grant in declared
        for principal_id in grant.principal_ids
    }
    foreign = []
    for each in azure.authorization.made_within(vault_id):
        path = each.scope[len(vault_id) :]
        if (path.lower(), each.principal_id.lower(), each.role_id.lower()) not in own:
            role, where = azure.authorization.title(each.definition_id), path.lstrip("/") or "the vault"
            foreign.append(ForeignRole(each, f"{role} on {where} for {each.holder}"))
    return foreign


def _foreign_policies(vault: Json, declared: Sequence[DeclaredGrant]) -> Iterator[ForeignPolicy]:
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
            yield ForeignPolicy(
                vault["id"], entry, kept, f"{', '.join(beyond)} in the access policy of {who}"
            )
