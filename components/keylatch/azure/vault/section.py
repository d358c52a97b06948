"""The `vaults` section, and the existing vaults that other sections name."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from keylatch.azure.access.settings import DEPLOYERS
from keylatch.azure.base.resources import region_of
from keylatch.azure.identity.section import IdentitiesSection
from keylatch.azure.network.section import NetworkSection
from keylatch.azure.resource_group.section import ResourceGroupSection
from keylatch.azure.roles import Permissions, access_for, permissions_for
from keylatch.azure.vault.args import AccessPolicy, Firewall, KeyVaultArgs, PrivateEndpoint
from keylatch.azure.vault.base import VaultObject
from keylatch.azure.vault.component import KeyVault
from keylatch.azure.vault.existing import ExistingVault, ExistingVaultArgs
from keylatch.azure.vault.needs import (
    ExistingObject,
    OwnObject,
    owner_grants_on,
    resolve_object,
    vault_access,
)
from keylatch.azure.vault.object_args import CertificateArgs, KeyArgs, SecretArgs
from keylatch.azure.vault.object_spec import CertificateSettings, KeySettings, ObjectSettings, SecretSettings
from keylatch.azure.vault.spec import VAULTS, FirewallSettings, PrivateEndpointSettings, VaultSettings
from keylatch.azure.vault.wire import Generate, Rotation, SelfSigned
from keylatch.core.ownership import digest
from keylatch.core.references import ArmId, ObjectKind, Reference
from keylatch.rules.subnet_uses import VAULT_FIREWALL
from keylatch.stack.section import Existing, Section, Sections, entry_options, entry_tags

if TYPE_CHECKING:
    from keylatch.azure.dns.component import DnsZone
    from keylatch.azure.network.subnet import Subnet


def key_args(settings: KeySettings) -> KeyArgs:
    return KeyArgs(
        **_shared(settings),
        expires=settings.expires,
        not_before=settings.not_before,
        type=settings.type,
        size=settings.size if settings.is_rsa else None,
        curve=None if settings.is_rsa else settings.curve,
        operations=settings.operations,
        rotation=Rotation(**dict(settings.rotation)) if settings.rotation else None,
    )


def secret_args(settings: SecretSettings, sections: Sections) -> SecretArgs:
    return SecretArgs(
        **_shared(settings),
        expires=settings.expires,
        not_before=settings.not_before,
        value=sections.secret(settings.from_config) if settings.from_config else None,
        generate=Generate(**dict(settings.generate)) if settings.generate else None,
        content_type=settings.content_type,
    )


def certificate_args(settings: CertificateSettings, sections: Sections) -> CertificateArgs:
    if settings.from_config is None:
        shape = settings.model_dump(include=set(SelfSigned.model_fields))
        return CertificateArgs(**_shared(settings), self_signed=SelfSigned(**shape))
    password_key = settings.password_from_config
    return CertificateArgs(
        **_shared(settings),
        value=sections.secret(settings.from_config),
        password=sections.secret(password_key) if password_key else None,
    )


def _shared(settings: ObjectSettings) -> dict[str, Any]:
    as_typed = settings.model_dump(include=set(ObjectSettings.model_fields))
    return as_typed | {"revision": "" if settings.revision is None else str(settings.revision)}


class VaultNetwork:
    def __init__(self, sections: Sections) -> None:
        self._environment = sections
        self._hubs = Existing(sections.stack, _hub_zone)

    def firewall(self, entry: str, settings: FirewallSettings) -> Firewall:
        subnets = dict.fromkeys(map(self._subnet, settings.allow_subnets))
        return Firewall(
            allow_ips=settings.allow_ips,
            allow_subnets=[subnet.use_for(VAULT_FIREWALL, by=f"the vault {entry}") for subnet in subnets],
            trusted_services=settings.trusted_services,
        )

    def endpoint(self, settings: PrivateEndpointSettings) -> PrivateEndpoint:
        zone = None
        if settings.dns_zone is None:
            zone = self._own_zone
        elif settings.dns_zone != "external":
            zone = self._hubs.get(ArmId.parse(settings.dns_zone))
        subnet = self._subnet(settings.subnet)
        return PrivateEndpoint(subnet=subnet, dns_zone=zone, runs_inside=settings.runs_inside)

    @cached_property
    def _own_zone(self) -> "DnsZone":
        """One for all vaults, since a network takes only one zone of a name."""
        from keylatch.azure.dns.component import PrivateDnsZone, PrivateDnsZoneArgs

        stack = self._environment.stack
        group = self._environment.section(ResourceGroupSection).built
        endpoints = filter(None, (vault.private_endpoint for vault in stack[VAULTS].values()))
        subnets = [each.subnet for each in endpoints if each.dns_zone is None]
        args = PrivateDnsZoneArgs(
            resource_group=group,
            zone_name=region_of(group, group.location).apply(lambda region: region.cloud.vault_private_zone),
            networks={_link_name(subnet): self._subnet(subnet).network_id for subnet in subnets},
            tags=entry_tags(stack),
        )
        return PrivateDnsZone("vaults", args)

    def _subnet(self, reference: Reference) -> "Subnet":
        return self._environment.section(NetworkSection).subnet(reference)


def _link_name(subnet: Reference) -> str:
    if not isinstance(subnet.target, ArmId):
        return "network"
    network = subnet.target.parent
    return f"{network.name}-{digest(str(network).lower())[:8]}".lower()


def _hub_zone(name: str, zone_id: str, _external: bool) -> "DnsZone":
    from keylatch.azure.dns.component import ExistingDnsZone

    return ExistingDnsZone(name, zone_id)


@dataclass
class _PolicyPlan:
    permissions: dict[str, Permissions] = field(default_factory=dict)
    protected: set[str] = field(default_factory=set)


class VaultsSection(Section):
    key = VAULTS
    built: dict[str, KeyVault]

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self._identities = sections.section(IdentitiesSection)
        self._network = VaultNetwork(sections)
        self._existing: dict[str, ExistingVault] = {}
        self._own_plans: dict[str, _PolicyPlan] = defaultdict(_PolicyPlan)
        self._existing_plans: dict[str, _PolicyPlan] = defaultdict(_PolicyPlan)
        self._plan_policies()
        self.built = {entry: self._create(entry, settings) for entry, settings in self.stack[VAULTS].items()}

    def object(self, reference: Reference, kind: ObjectKind | None = None) -> VaultObject:
        return self.resolved(resolve_object(self.stack, reference, kind))

    def resolved(self, target: OwnObject | ExistingObject) -> VaultObject:
        if isinstance(target, OwnObject):
            return self.built[target.vault].object(target.kind, target.entry)
        name = target.vault_name.lower()
        if name not in self._existing:
            args = ExistingVaultArgs(
                vault=target.vault_id or name,
                external_grants=owner_grants_on(self.stack, name),
                planned_permissions=self._existing_plans[name].permissions,
                protected_policies=self._existing_plans[name].protected,
            )
            self._existing[name] = ExistingVault(name, args)
        return self._existing[name].object(target.kind, target.name, target.version)

    def outputs(self) -> Mapping[str, Any]:
        return {entry: _outputs(vault, self.stack[VAULTS][entry]) for entry, vault in self.built.items()}

    def _plan_policies(self) -> None:
        """A principal has one access policy, so a vault must know all that the stack will grant it."""
        for access in vault_access(self.stack):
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
        sections, identity = self.sections, self._identities.identity
        endpoint = settings.private_endpoint
        args = KeyVaultArgs(
            resource_group=sections.section(ResourceGroupSection).built,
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
            deployers=[*map(identity, self.stack[DEPLOYERS])],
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
            secrets={name: secret_args(secret, sections) for name, secret in settings.secrets.items()},
            certificates={
                name: certificate_args(certificate, sections)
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
