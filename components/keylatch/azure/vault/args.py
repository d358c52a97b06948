"""What a `KeyVault` is made from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import pulumi

from keylatch.azure.access.principal import Identity
from keylatch.azure.resource_group.component import ResourceGroup
from keylatch.azure.roles import Permissions
from keylatch.azure.vault.object_args import CertificateArgs, KeyArgs, SecretArgs
from keylatch.core.spec import Tags

if TYPE_CHECKING:
    from keylatch.azure.dns.component import DnsZone
    from keylatch.azure.network.subnet import Subnet


@dataclass(frozen=True, kw_only=True)
class Firewall:
    """Shuts out everyone else."""

    allow_ips: Sequence[pulumi.Input[str]] = ()
    """Public IPv4 addresses or ranges."""
    allow_subnets: Sequence[pulumi.Input[str]] = ()
    """ARM ids of subnets that have the `Microsoft.KeyVault` service endpoint."""
    trusted_services: bool = True


@dataclass(frozen=True, kw_only=True)
class PrivateEndpoint:
    subnet: "Subnet"
    dns_zone: "DnsZone | None"
    """None where a policy or your own DNS makes the record."""
    runs_inside: bool = False
    """Says that `pulumi up` runs where it reaches the endpoint, which certificates need."""


@dataclass(frozen=True)
class AccessPolicy:
    identity: Identity
    permissions: Permissions
    """One of `PRESETS`, `Permissions.of(...)`, or several joined with `|`."""


@dataclass(frozen=True, kw_only=True)
class KeyVaultArgs:
    resource_group: ResourceGroup
    name: str | None = None
    """Defaults to the component's name, which must then fit in 16 characters, with a random suffix."""
    recover: bool = False
    """Bring back a soft-deleted vault called `name`."""
    renamed_from: str | None = None
    """The name that it was first deployed under."""
    allow_replace: bool = False
    sku: Literal["standard", "premium"] = "standard"
    authorization: Literal["rbac", "accessPolicies"] = "rbac"
    soft_delete_retention_days: int = 90
    """Fixed once the vault exists."""
    purge_protection: bool = True
    """Can never be switched off again."""
    enabled_for_deployment: pulumi.Input[bool] = False
    enabled_for_disk_encryption: pulumi.Input[bool] = False
    enabled_for_template_deployment: pulumi.Input[bool] = False
    firewall: Firewall | None = None
    """Without one, any network reaches the vault, and only grants guard it."""
    private_endpoint: PrivateEndpoint | None = None
    """Without a `firewall` beside it, the public address is closed."""
    tags: Tags | None = None

    deployers: Sequence[Identity] = ()
    """Everyone who runs `pulumi up`. Without the list, whoever creates the vault is granted."""
    operators: Sequence[Identity] = ()
    """They manage all secrets."""
    readers: Sequence[Identity] = ()
    """They read all secrets."""
    access_policies: Sequence[AccessPolicy] = ()
    planned_permissions: Mapping[str, Permissions] = field(default_factory=dict)
    """With access policies: all that later grants will give a principal, by its name. It has one policy."""
    protected_policies: Collection[str] = ()
    """With access policies: the principals, by name, whose policy encrypted data rests on."""
    exclusive_access: bool = False
    """Removes the role assignments and access policies on the vault that the stack does not declare."""

    keys: Mapping[str, KeyArgs] = field(default_factory=dict)
    secrets: Mapping[str, SecretArgs] = field(default_factory=dict)
    certificates: Mapping[str, CertificateArgs] = field(default_factory=dict)

    @property
    def public_rules(self) -> Firewall | None:
        """Who gets in at the public address. None: everyone."""
        return self.firewall or (Firewall() if self.private_endpoint else None)

    @property
    def shuts_out_the_deployer(self) -> bool:
        rules, endpoint = self.public_rules, self.private_endpoint
        return not (
            rules is None or rules.allow_ips or rules.allow_subnets or (endpoint and endpoint.runs_inside)
        )
