"""The `storageAccounts` section."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from keylatch.rules import names
from keylatch.rules.cidrs import public_rule
from keylatch.rules.references import ArmId, Local, Reference
from keylatch.rules.refusal import Refusal
from keylatch.rules.resource_names import BLOB_CONTAINER, SHARE, STORAGE_ACCOUNT
from keylatch.rules.storage import STORAGE_KEY_NEEDS, Redundancy
from keylatch.rules.subnet_uses import STORAGE_FIREWALL
from keylatch.settings.access import MadeFor, VaultNeed
from keylatch.settings.base import Entry, Model
from keylatch.settings.encryption import check_encryption_key, encryption_need
from keylatch.settings.fields import Ref
from keylatch.settings.findings import KeyPath, NoSuchEntry
from keylatch.settings.place import Place
from keylatch.settings.placed import PlacedEntry
from keylatch.settings.principals import Principal
from keylatch.settings.resolve import check_principals, own_entry
from keylatch.settings.subnet_needs import SubnetNeed

if TYPE_CHECKING:
    from keylatch.settings.stack import Stack

SHARE_TYPE = "Microsoft.Storage/storageAccounts/fileServices/shares"


class ShareSettings(Entry):
    """An SMB file share, which a container group can mount."""

    quota_gb: int = Field(100, ge=1, le=102400)
    """The most that it may hold. Only what it does hold is paid for."""

    def check(self, at: Place) -> None:
        SHARE.check(at.entry)


class BlobContainerSettings(Entry):
    """A private blob container."""

    readers: tuple[Principal, ...] = ()
    """Who may read its blobs."""
    writers: tuple[Principal, ...] = ()
    """Who may read, write and delete its blobs."""

    def check(self, at: Place) -> None:
        check_principals(self.readers, at / "readers")
        check_principals(self.writers, at / "writers")
        BLOB_CONTAINER.check(at.entry)


class StorageFirewallSettings(Model):
    """Who can reach an account's data. `pulumi up` does not need to."""

    allow_ips: tuple[Annotated[str, AfterValidator(lambda text: str(public_rule(text)))], ...] = Field(
        (), max_length=400
    )
    """Public IPv4 addresses and ranges."""
    allow_subnets: tuple[Ref, ...] = Field((), max_length=400)
    """Subnets of `network`, or ARM ids of subnets that have the `Microsoft.Storage` service endpoint."""
    trusted_services: bool = True
    """Lets in the Azure services that Microsoft lists as trusted."""

    def subnet_needs(self, path: KeyPath) -> Iterable[SubnetNeed]:
        for index, subnet in enumerate(self.allow_subnets):
            by = f"the firewall of the storage account {path[-2]}"
            yield SubnetNeed(subnet, STORAGE_FIREWALL, (*path, "allowSubnets", index), by)


class StorageSettings(PlacedEntry):
    """A general-purpose storage account. It takes only TLS 1.2 and later, and no blob can be made public."""

    naming = STORAGE_ACCOUNT

    name: Annotated[str, AfterValidator(STORAGE_ACCOUNT.check)] | None = None
    """Its name in Azure, unique worldwide. Left out: the entry's name (up to 16 characters) and a suffix."""
    redundancy: Redundancy = "LRS"
    """Whether it spans zones (the kinds with a Z) cannot be changed later."""
    shares: dict[str, ShareSettings] = {}
    """Its file shares."""
    containers: dict[str, BlobContainerSettings] = {}
    """Its blob containers."""
    versioning: bool = False
    """Keeps every earlier version of a blob."""
    soft_delete_days: int = Field(7, ge=1, le=365)
    """How long a deleted blob or blob container can be brought back."""
    entra_only: bool | None = None
    """Turns the account's keys off. Left out: true, unless there are shares, which are mounted by key."""
    firewall: StorageFirewallSettings | None = None
    """Limits where calls may come from. Left out: anywhere."""
    encryption_key: Ref | None = None
    """The RSA key that encrypts it, whose rotation it follows. Left out: Microsoft's keys."""
    identity: Ref | None = None
    """The managed identity that reaches `encryptionKey`. Left out: one is made."""

    def vault_needs(self, path: KeyPath) -> Iterable[VaultNeed]:
        if self.encryption_key:
            who = self.identity or MadeFor(path)
            yield encryption_need(who, self.encryption_key, STORAGE_KEY_NEEDS, (*path, "encryptionKey"))

    def check(self, at: Place) -> None:
        if self.encryption_key:
            check_encryption_key(self.encryption_key, STORAGE_KEY_NEEDS, at / "encryptionKey")
        elif self.identity and not (at / "encryptionKey").was_set_aside:
            (at / "identity").refuse("This serves only to reach an `encryptionKey`. Add one, or remove this.")
        super().check(at)


@dataclass(frozen=True)
class OwnShare:
    account: str
    entry: str
    account_settings: StorageSettings


def resolve_share(stack: "Stack", reference: Reference) -> OwnShare | ArmId:
    """A share that is going to be mounted, which takes the account's key."""
    match reference.target:
        case Local((account, share)):
            settings = own_entry(stack.storage_accounts, account, "storageAccounts").settings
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
