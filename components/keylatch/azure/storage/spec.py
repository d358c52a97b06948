"""The `storageAccounts` section."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from keylatch.azure.access.settings import Principal, check_principals
from keylatch.azure.base.names import BLOB_CONTAINER, SHARE, STORAGE_ACCOUNT
from keylatch.azure.base.spec import PlacedEntry
from keylatch.azure.network.needs import SubnetNeed
from keylatch.azure.vault.encryption_keys import KeyNeeds
from keylatch.azure.vault.needs import ImplicitIdentity, VaultNeed, check_encryption_key, encryption_need
from keylatch.core import names
from keylatch.core.cidrs import public_rule
from keylatch.core.errors import Refusal
from keylatch.core.fields import Ref
from keylatch.core.findings import KeyPath, NoSuchEntry
from keylatch.core.references import ArmId, Local, Reference
from keylatch.core.spec import Entry
from keylatch.rules.subnet_uses import STORAGE_FIREWALL
from keylatch.stack.model import Settings, Stack, StackContext, entries
from keylatch.stack.resolve import own_entry

Redundancy = Literal["LRS", "ZRS", "GRS", "GZRS", "RAGRS", "RAGZRS"]


STORAGE_KEY_NEEDS = KeyNeeds("Storage")

_SMALLEST_RANGE = 30


def firewall_addresses(allowed: str) -> list[str]:
    """Storage rejects a /31 or a /32, and takes their addresses one by one."""
    addresses = public_rule(allowed)
    return [str(addresses)] if addresses.prefixlen <= _SMALLEST_RANGE else [*map(str, addresses)]


def identity_name(account: str) -> str:
    """What the grants of an account's own identity are named after: its place in a stack file."""
    return f"storageAccounts/{account}"


SHARE_TYPE = "Microsoft.Storage/storageAccounts/fileServices/shares"


class ShareSettings(Entry, Settings):
    """An SMB file share, which a container group can mount."""

    quota_gb: int = Field(default=100, ge=1, le=102400)
    """The most that it may hold. Only what it does hold is paid for."""

    def check_in_stack(self, at: StackContext) -> None:
        SHARE.check(at.entry)


class BlobContainerSettings(Entry, Settings):
    """A private blob container."""

    readers: tuple[Principal, ...] = ()
    """Who may read its blobs."""
    writers: tuple[Principal, ...] = ()
    """Who may read, write and delete its blobs."""

    def check_in_stack(self, at: StackContext) -> None:
        check_principals(self.readers, at / "readers")
        check_principals(self.writers, at / "writers")
        BLOB_CONTAINER.check(at.entry)


class StorageFirewallSettings(Settings):
    """Who can reach an account's data. `pulumi up` does not need to."""

    allow_ips: tuple[Annotated[str, AfterValidator(lambda text: str(public_rule(text)))], ...] = Field(
        (), max_length=400
    )
    """Public IPv4 addresses and ranges."""
    allow_subnets: tuple[Ref, ...] = Field(default=(), max_length=400)
    """Subnets of `network`, or ARM ids of subnets that have the `Microsoft.Storage` service endpoint."""
    trusted_services: bool = True
    """Lets in the Azure services that Microsoft lists as trusted."""

    def subnet_needs(self, path: KeyPath) -> Iterable[SubnetNeed]:
        for index, subnet in enumerate(self.allow_subnets):
            by = f"the firewall of the storage account {path[-2]}"
            yield SubnetNeed(subnet, STORAGE_FIREWALL, (*path, "allowSubnets", index), by)


class StorageSettings(PlacedEntry, Settings):
    """A general-purpose storage account. It takes only TLS 1.2 and later, and no blob can be made public."""

    naming = STORAGE_ACCOUNT

    name: Annotated[str, AfterValidator(STORAGE_ACCOUNT.check)] | None = None
    """Its name in Azure, unique worldwide. Default: the entry's name (up to 16 characters) and a suffix."""
    redundancy: Redundancy = "LRS"
    """Whether it spans zones (the kinds with a Z) cannot be changed later."""
    shares: dict[str, ShareSettings] = {}
    """Its file shares."""
    containers: dict[str, BlobContainerSettings] = {}
    """Its blob containers."""
    versioning: bool = False
    """Keeps every earlier version of a blob."""
    soft_delete_days: int = Field(default=7, ge=1, le=365)
    """How long a deleted blob or blob container can be brought back."""
    entra_only: bool | None = None
    """Turns the account's keys off. Default: true, unless there are shares, which are mounted by key."""
    firewall: StorageFirewallSettings | None = None
    """Limits where calls may come from. Default: anywhere."""
    encryption_key: Ref | None = None
    """The RSA key that encrypts it, whose rotation it follows. Default: Microsoft's keys."""
    identity: Ref | None = None
    """The managed identity that reaches `encryptionKey`. Default: one is made."""

    def vault_needs(self, path: KeyPath) -> Iterable[VaultNeed]:
        if self.encryption_key:
            who = self.identity or ImplicitIdentity(path)
            yield encryption_need(who, self.encryption_key, STORAGE_KEY_NEEDS, (*path, "encryptionKey"))

    def check_in_stack(self, at: StackContext) -> None:
        if self.encryption_key:
            check_encryption_key(self.encryption_key, STORAGE_KEY_NEEDS, at / "encryptionKey")
        elif self.identity and not (at / "encryptionKey").failed_validation:
            (at / "identity").refuse("This serves only to reach an `encryptionKey`. Add one, or remove this.")
        super().check_in_stack(at)


@dataclass(frozen=True)
class OwnShare:
    account: str
    entry: str
    account_settings: StorageSettings


def resolve_share(stack: Stack, reference: Reference) -> OwnShare | ArmId:
    """A share that is going to be mounted, which takes the account's key."""
    match reference.target:
        case Local((account, share)):
            settings = own_entry(stack[STORAGE_ACCOUNTS], account, "storageAccounts").settings
            if share not in settings.shares:
                cause = f"The storage account {account!r} has no share {share!r}."
                raise NoSuchEntry(
                    cause, share, "shares", advice=lambda: names.choices(share, settings.shares)
                )
            if settings.entra_only:
                raise Refusal(
                    f"A share is mounted with its account's key, and {account!r} has `entraOnly`. "
                    "Remove that, or move the share to another account."
                )
            return OwnShare(account, share, settings)
        case ArmId() as existing:
            return existing.require(SHARE_TYPE)
    raise Refusal(
        f"{str(reference)!r} names no file share. Write ACCOUNT/SHARE, "
        "or an existing account's ARM id followed by /fileServices/default/shares/NAME."
    )


STORAGE_ACCOUNTS = entries(
    "storage_accounts", StorageSettings, "Storage accounts, with their file shares and blob containers."
)
