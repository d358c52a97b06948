"""What a `Storage` is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pulumi

from keylatch.azure.key_vault_args import Firewall
from keylatch.azure.managed_identity import ExistingIdentity, ManagedIdentity
from keylatch.azure.principal import Identity
from keylatch.azure.resource_group import ResourceGroup, Tags
from keylatch.azure.vault import VaultObject
from keylatch.rules.storage import Redundancy


@dataclass(frozen=True, kw_only=True)
class ShareArgs:
    quota_gb: pulumi.Input[int] = 100
    renamed_from: str | None = None
    """The share keeps its files, and the name in Azure that it was created with."""


@dataclass(frozen=True, kw_only=True)
class BlobContainerArgs:
    readers: Sequence[Identity] = ()
    writers: Sequence[Identity] = ()
    renamed_from: str | None = None
    """The container keeps its blobs, and the name in Azure that it was created with."""


@dataclass(frozen=True, kw_only=True)
class StorageArgs:
    resource_group: ResourceGroup
    name: str | None = None
    """Defaults to the component's name, at most 16 lower-case letters and digits, with a random suffix."""
    redundancy: Redundancy = "LRS"
    """Whether it spans zones is fixed once the account exists."""
    shares: Mapping[str, ShareArgs] = field(default_factory=dict)
    containers: Mapping[str, BlobContainerArgs] = field(default_factory=dict)
    versioning: pulumi.Input[bool] = False
    """Keep every earlier version of a blob."""
    soft_delete_days: pulumi.Input[int] = 7
    """For blobs and blob containers."""
    entra_only: bool | None = None
    """Turns the account's keys off. Defaults to on unless there are shares, which are mounted by key."""
    firewall: Firewall | None = None
    """Its subnets need the `Microsoft.Storage` service endpoint."""
    encryption_key: VaultObject | None = None
    """Storage follows its rotation. Without one, Microsoft's keys encrypt the data."""
    identity: ManagedIdentity | ExistingIdentity | None = None
    """Who reaches `encryption_key`. Defaults to an identity of the account's own."""
    renamed_from: str | None = None
    """The name that it was first deployed under."""
    allow_replace: bool = False
    tags: Tags | None = None
