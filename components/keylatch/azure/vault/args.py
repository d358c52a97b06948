"""What a `KeyVault` takes in Python."""

from typing import Any

from pydantic import Field, InstanceOf, model_validator

from keylatch.azure.access.principal import GranteeField
from keylatch.azure.dns.component import DnsZone
from keylatch.azure.network.subnet import Subnet
from keylatch.azure.resource_group.component import PlacedArgs
from keylatch.azure.roles import Permissions
from keylatch.azure.vault.object_args import CertificateArgs, KeyArgs, SecretArgs
from keylatch.azure.vault.spec import AccessPolicySpec, FirewallSpec, PrivateEndpointSpec, VaultSpec
from keylatch.core.arguments import ComponentArgs
from keylatch.core.errors import Refusal
from keylatch.core.spec import ByName, Items, OrOutput


class Firewall(FirewallSpec):
    """Who can reach a vault or a storage account at its public address. All others are turned away."""

    allow_subnets: Items[OrOutput[str]] = ()
    """ARM ids of subnets that have the service's endpoint, such as `Microsoft.KeyVault`."""


class PrivateEndpoint(PrivateEndpointSpec):
    """A vault's address in a subnet."""

    subnet: Subnet
    dns_zone: DnsZone | None
    """None where a policy or your own DNS makes the record."""


class AccessPolicy(AccessPolicySpec):
    """What one principal may do in the whole vault."""

    identity: GranteeField = Field(kw_only=False)
    permissions: InstanceOf[Permissions] = Field(default=Permissions(), kw_only=False)
    """One of `PRESETS`, `Permissions.of(...)`, or several joined with `|`."""

    @property
    def allowed(self) -> Permissions:
        return super().allowed | Permissions.of(**self.permissions.by_kind())


class BaseVaultArgs(ComponentArgs):
    @model_validator(mode="before")
    @classmethod
    def _refuse_removed_arguments(cls, given: Any) -> Any:
        for removed in ("planned_permissions", "protected_policies"):
            if isinstance(given, dict) and removed in given:
                raise Refusal(
                    f"Remove `{removed}`. A principal's access policy is now worked out from all its grants, "
                    "and is protected if one of them has `protect=True`."
                )
        return given


class KeyVaultArgs(VaultSpec, PlacedArgs, BaseVaultArgs):
    firewall: Firewall | None = None
    private_endpoint: PrivateEndpoint | None = None
    deployers: Items[GranteeField] = ()
    """Everyone who runs `pulumi up`. Default: whoever creates the vault."""
    operators: Items[GranteeField] = ()
    readers: Items[GranteeField] = ()
    access_policies: Items[AccessPolicy] = ()
    keys: ByName[KeyArgs] = {}
    secrets: ByName[SecretArgs] = {}
    certificates: ByName[CertificateArgs] = {}
