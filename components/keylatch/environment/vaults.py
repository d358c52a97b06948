"""The `vaults` section, and the existing vaults that other sections name."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from keylatch.azure.existing_vault import ExistingVault, ExistingVaultArgs
from keylatch.azure.key_vault import KeyVault
from keylatch.azure.key_vault_args import AccessPolicy, KeyVaultArgs
from keylatch.azure.vault import VaultObject
from keylatch.environment.context import Environment, Section
from keylatch.environment.identities import IdentitiesSection
from keylatch.environment.options import entry_options, entry_tags
from keylatch.environment.resource_group import ResourceGroupSection
from keylatch.environment.vault_network import VaultNetwork
from keylatch.environment.vault_objects import certificate_args, key_args, secret_args
from keylatch.rules.references import Reference
from keylatch.rules.vault_access import ObjectKind, Permissions, access_for, permissions_for
from keylatch.settings.resolve import ExistingObject, OwnObject, resolve_object
from keylatch.settings.vaults import VaultSettings


@dataclass
class _PolicyPlan:
    permissions: dict[str, Permissions] = field(default_factory=dict)
    protected: set[str] = field(default_factory=set)


class VaultsSection(Section):
    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        self._identities = environment.section(IdentitiesSection)
        self._network = VaultNetwork(environment)
        self._existing: dict[str, ExistingVault] = {}
        self._own_plans: dict[str, _PolicyPlan] = defaultdict(_PolicyPlan)
        self._existing_plans: dict[str, _PolicyPlan] = defaultdict(_PolicyPlan)
        self._plan_policies()
        self.vaults = {entry: self._create(entry, settings) for entry, settings in self.stack.vaults.items()}

    def object(self, reference: Reference, kind: ObjectKind | None = None) -> VaultObject:
        return self.resolved(resolve_object(self.stack, reference, kind))

    def resolved(self, target: OwnObject | ExistingObject) -> VaultObject:
        if isinstance(target, OwnObject):
            return self.vaults[target.vault].object(target.kind, target.entry)
        name = target.vault_name.lower()
        if name not in self._existing:
            args = ExistingVaultArgs(
                vault=target.vault_id or name,
                external_grants=self.stack.owner_grants_on(name),
                planned_permissions=self._existing_plans[name].permissions,
                protected_policies=self._existing_plans[name].protected,
            )
            self._existing[name] = ExistingVault(name, args)
        return self._existing[name].object(target.kind, target.name, target.version)

    def outputs(self) -> Mapping[str, Any]:
        return {entry: _outputs(vault, self.stack.vaults[entry]) for entry, vault in self.vaults.items()}

    def _plan_policies(self) -> None:
        """A principal has one access policy, so a vault must know all that the stack will grant it."""
        for access in self.stack.vault_access():
            target, principal = access.target, self._identities.principal_name(access)
            if isinstance(target, OwnObject):
                plan = self._own_plans[target.vault]
            else:
                plan = self._existing_plans[target.vault_name.lower()]
            needed = permissions_for(access_for(target.kind, access.intent))
            plan.permissions[principal] = plan.permissions.get(principal, Permissions()) | needed
            if self._identities.is_protected(access):
                plan.protected.add(principal)

    def _create(self, entry: str, settings: VaultSettings) -> KeyVault:
        environment, identity = self.environment, self._identities.identity
        endpoint = settings.private_endpoint
        args = KeyVaultArgs(
            resource_group=environment.section(ResourceGroupSection).group,
            name=settings.name,
            recover=settings.recover,
            renamed_from=settings.renamed_from,
            allow_replace=settings.allow_replace,
            sku=settings.sku,
            authorization=settings.authorization,
            soft_delete_retention_days=settings.soft_delete_retention_days,
            purge_protection=settings.purge_protection,
            enabled_for_deployment=settings.enabled_for_deployment,
            enabled_for_disk_encryption=settings.enabled_for_disk_encryption,
            enabled_for_template_deployment=settings.enabled_for_template_deployment,
            firewall=self._network.firewall(entry, settings.firewall) if settings.firewall else None,
            private_endpoint=self._network.endpoint(endpoint) if endpoint else None,
            tags=entry_tags(self.stack, settings.tags),
            deployers=[*map(identity, self.stack.deployers)],
            operators=[*map(identity, settings.operators)],
            readers=[*map(identity, settings.readers)],
            access_policies=[
                AccessPolicy(identity(policy.principal), policy.permissions)
                for policy in settings.access_policies
            ],
            planned_permissions=self._own_plans[entry].permissions,
            protected_policies=self._own_plans[entry].protected,
            exclusive_access=settings.exclusive_access,
            keys={name: key_args(key) for name, key in settings.keys.items()},
            secrets={name: secret_args(secret, environment) for name, secret in settings.secrets.items()},
            certificates={
                name: certificate_args(certificate, environment)
                for name, certificate in settings.certificates.items()
            },
        )
        return KeyVault(entry, args, entry_options(self.stack))


def _outputs(vault: KeyVault, settings: VaultSettings) -> dict[str, object]:
    outputs: dict[str, object] = {"id": vault.id, "name": vault.name, "uri": vault.uri}
    for kind in ObjectKind:
        if held := {entry: vault.object(kind, entry) for entry in settings.objects(kind)}:
            outputs[kind.value] = {
                entry: {"id": each.id, "versionlessId": each.versionless_id} for entry, each in held.items()
            }
    return outputs
