"""The `vaults` section."""

from collections.abc import Iterable, Mapping
from ipaddress import IPv4Interface
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from keylatch.azure.access.settings import Principal, resolve_principal
from keylatch.azure.base.spec import check_azure_tags
from keylatch.azure.dns.spec import DNS_ZONE_TYPE
from keylatch.azure.network.needs import SubnetNeed
from keylatch.azure.roles import NO_CERTIFICATES_THROUGH_ARM, PERMISSIONS, PRESETS, Permissions
from keylatch.azure.vault.object_spec import CertificateSettings, KeySettings, ObjectSettings, SecretSettings
from keylatch.core import names
from keylatch.core.errors import Refusal
from keylatch.core.fields import Ref, named
from keylatch.core.findings import KeyPath
from keylatch.core.references import ArmId, ObjectKind, Reference
from keylatch.core.spec import Entry, Tags
from keylatch.rules.subnet_uses import PRIVATE_ENDPOINTS, VAULT_FIREWALL
from keylatch.stack.model import Settings, StackContext, entries


def _public_range(text: str) -> str:
    try:
        typed = IPv4Interface(text)
    except ValueError:
        raise Refusal(
            f"{names.shown(text)} is no IPv4 address or range. Write it like 20.1.2.3 or 20.1.2.0/24."
        ) from None
    if typed.ip != typed.network.network_address:
        raise Refusal(f"{text!r} has two readings. Write {typed.ip} for one address, or {typed.network}.")
    if any(typed.network.subnet_of(IPv4Interface(private).network) for private in _PRIVATE_RANGES):
        raise Refusal(f"{text!r} is private, and Key Vault takes public addresses only. Use `allowSubnets`.")
    return str(typed.network)


_PRIVATE_RANGES = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8")


def _zone(text: str) -> str:
    return text if text == "external" else str(ArmId.parse(text).require(DNS_ZONE_TYPE))


class FirewallSettings(Settings):
    """Who can reach a vault at its public address. All others are turned away."""

    allow_ips: tuple[Annotated[str, AfterValidator(_public_range)], ...] = Field(default=(), max_length=1000)
    """Public IPv4 addresses and ranges."""
    allow_subnets: tuple[Ref, ...] = Field(default=(), max_length=200)
    """Subnets of `network`, or ARM ids of subnets that have the `Microsoft.KeyVault` service endpoint."""
    trusted_services: bool = True
    """Lets in the Azure services that Microsoft lists as trusted."""

    def subnet_needs(self, path: KeyPath) -> Iterable[SubnetNeed]:
        for index, subnet in enumerate(self.allow_subnets):
            by = f"the firewall of the vault {path[-2]}"
            yield SubnetNeed(subnet, VAULT_FIREWALL, (*path, "allowSubnets", index), by)


class PrivateEndpointSettings(Settings):
    """A vault's address in a subnet. Without a `firewall` beside it, the public address is closed."""

    shorthand = "subnet"

    subnet: Ref
    """A subnet of `network`, or a subnet's ARM id."""
    dns_zone: Annotated[str, AfterValidator(_zone)] | None = None
    """The ARM id of a hub's private DNS zone, or `external` where a policy or your own DNS makes the record.
    Default: the stack's own zone, linked to the subnet's network."""
    runs_inside: bool = False
    """Says that `pulumi up` runs where it reaches the endpoint, which certificates need."""

    def subnet_needs(self, path: KeyPath) -> Iterable[SubnetNeed]:
        by = f"the private endpoint of the vault {path[-2]}"
        yield SubnetNeed(self.subnet, PRIVATE_ENDPOINTS, (*path, "subnet"), by, addresses=1)


def _preset(name: str) -> str:
    if name not in PRESETS:
        raise Refusal(f"{names.shown(name)} is no preset. {names.choices(name, PRESETS)}")
    return name


def _permission(kind: ObjectKind) -> AfterValidator:
    def spelled(name: str) -> str:
        for known in PERMISSIONS[kind]:
            if known.lower() == name.lower():
                return known
        raise Refusal(
            f"{names.shown(name)} is no {kind.noun} permission. {names.choices(name, PERMISSIONS[kind])}"
        )

    return AfterValidator(spelled)


class AccessPolicySettings(Settings):
    """What one principal may do in the whole vault: a preset, permissions by name, or both."""

    principal: Principal
    """An entry of `identities`, a user-assigned identity's ARM id, or `{id, type}`."""
    preset: Annotated[str, AfterValidator(_preset), Field(json_schema_extra={"enum": [*PRESETS]})] | None = (
        None
    )
    """A named set of permissions. Default: only those listed."""
    keys: tuple[Annotated[str, _permission(ObjectKind.KEY)], ...] = ()
    """Key permissions, like `get` and `unwrapKey`."""
    secrets: tuple[Annotated[str, _permission(ObjectKind.SECRET)], ...] = ()
    """Secret permissions, like `get` and `set`."""
    certificates: tuple[Annotated[str, _permission(ObjectKind.CERTIFICATE)], ...] = ()
    """Certificate permissions, like `get` and `import`."""

    @property
    def permissions(self) -> Permissions:
        listed = Permissions.of(self.keys, self.secrets, self.certificates)
        return listed | PRESETS[self.preset] if self.preset else listed

    def check_in_stack(self, at: StackContext) -> None:
        with (at / "principal").checking():
            resolve_principal(at.stack, self.principal)
        if self.permissions == Permissions() and at.has_no_errors:
            at.refuse("This policy allows nothing. Give `preset`, `keys`, `secrets` or `certificates`.")


class VaultSettings(Entry, Settings):
    """An Azure Key Vault and what it holds."""

    cloud = "azure"

    name: Annotated[str, named(names.VAULT)] | None = None
    """Its name in Azure, unique worldwide. Default: the entry's name (up to 16 characters) and a suffix."""
    recover: bool = False
    """Recovers a soft-deleted vault called `name`, with what it held."""
    allow_replace: bool = False
    """Lets an edit replace the vault, which loses what it holds."""
    sku: Literal["standard", "premium"] = "standard"
    """`premium` adds keys held in an HSM."""
    authorization: Literal["rbac", "accessPolicies"] = "rbac"
    """Roles can be given on one object. An access policy always covers the whole vault."""
    soft_delete_retention_days: int = Field(default=90, ge=7, le=90)
    """How long what is deleted can be recovered. It cannot be changed later."""
    purge_protection: bool = True
    """Keeps anyone from purging what is deleted. It cannot be turned off later."""
    enabled_for_deployment: bool = False
    """Lets virtual machines fetch certificates."""
    enabled_for_disk_encryption: bool = False
    """Lets Azure Disk Encryption fetch secrets and unwrap keys."""
    enabled_for_template_deployment: bool = False
    """Lets ARM templates fetch secrets."""
    tags: Tags = {}
    """Added to the stack's tags."""
    firewall: FirewallSettings | None = None
    """Limits where calls may come from. Default: anywhere, or with `privateEndpoint`, from that alone."""
    private_endpoint: PrivateEndpointSettings | None = None
    """Gives it an address in a subnet."""
    operators: tuple[Principal, ...] = ()
    """Who may manage all secrets."""
    readers: tuple[Principal, ...] = ()
    """Who may read all secrets."""
    access_policies: tuple[AccessPolicySettings, ...] = Field(default=(), max_length=1024)
    """Further policies. Needs `authorization: accessPolicies`."""
    exclusive_access: bool = False
    """`up --refresh` removes roles and access policies given on the vault or its objects by hand."""
    keys: dict[str, KeySettings] = {}
    """Its keys."""
    secrets: dict[str, SecretSettings] = {}
    """Its secrets."""
    certificates: dict[str, CertificateSettings] = {}
    """Its certificates."""

    def objects(self, kind: ObjectKind) -> Mapping[str, ObjectSettings]:
        held: Mapping[str, ObjectSettings] = getattr(self, kind)
        return held

    @property
    def public_rules(self) -> FirewallSettings | None:
        """Who gets in at the public address. None: everyone."""
        return self.firewall or (FirewallSettings() if self.private_endpoint else None)

    @property
    def shuts_out_the_deployer(self) -> bool:
        """Known from the file alone. With any way in, it depends on where `pulumi up` runs."""
        rules, endpoint = self.public_rules, self.private_endpoint
        return not (
            rules is None or rules.allow_ips or rules.allow_subnets or (endpoint and endpoint.runs_inside)
        )

    def admits(self, subnet: Reference | None) -> bool:
        """Whether calls from a subnet, or from no network of ours, get in without an allowed address."""
        if (rules := self.public_rules) is None:
            return True
        listed = {str(each).lower() for each in rules.allow_subnets}
        return subnet is not None and (self.private_endpoint is not None or str(subnet).lower() in listed)

    def fixed_name(self, entry: str) -> str | None:
        return self.name

    def check_in_stack(self, at: StackContext) -> None:
        check_azure_tags(self.tags, at / "tags")
        if not self.name and not (at / "name").failed_validation:
            self._check_made_name(at)
        if (
            self.access_policies
            and self.authorization == "rbac"
            and not (at / "authorization").failed_validation
        ):
            (at / "accessPolicies").refuse(
                "A vault that uses RBAC ignores these. Add `authorization: accessPolicies`, or remove them."
            )
        for key, principals in (("operators", self.operators), ("readers", self.readers)):
            for index, principal in enumerate(principals):
                with (at / key / index).checking():
                    resolve_principal(at.stack, principal)
        for entry, held in self.keys.items():
            if held.type.endswith("-HSM") and self.sku != "premium" and not (at / "sku").failed_validation:
                (at / "keys" / entry / "type").refuse(f"{held.type!r} needs `sku: premium` on the vault.")
        self._check_certificate_names(at)
        if self.certificates and self.shuts_out_the_deployer and at.has_no_errors:
            (at / "certificates").refuse(NO_CERTIFICATES_THROUGH_ARM)

    def _check_made_name(self, at: StackContext) -> None:
        if names.ENTRY.allows(at.entry):
            with at.checking():
                names.VAULT_PREFIX.check(at.entry)
        if self.recover:
            (at / "recover").refuse("Only a vault with a fixed name can be recovered. Add `name`.")

    def _check_certificate_names(self, at: StackContext) -> None:
        taken = {held.name_in_vault(entry).lower(): entry for entry, held in self.certificates.items()}
        for kind in (ObjectKind.KEY, ObjectKind.SECRET):
            for entry, held in self.objects(kind).items():
                if certificate := taken.get(held.name_in_vault(entry).lower()):
                    (at / kind.value / entry).refuse(
                        f"The certificate {certificate!r} also occupies the {kind.noun} of its name. "
                        "Rename one of them."
                    )


VAULTS = entries("vaults", VaultSettings, "Key Vaults, with their keys, secrets and certificates.")
