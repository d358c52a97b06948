"""What a created storage account and an existing one share: their key, shares and blob containers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import pulumi

from keylatch.azure.principal import Identity
from keylatch.azure.scope_grants import ScopeGrants
from keylatch.azure.shared_key import shared_key
from keylatch.azure.subnet import Subnet
from keylatch.azure.vault_grants import Grant
from keylatch.resources.component import Component
from keylatch.rules.resource_roles import READ_BLOBS, WRITE_BLOBS
from keylatch.schema.foundations import STORAGE_ACCOUNT_KEY


class StorageAccount(Component, ABC):
    id: pulumi.Output[str]
    name: pulumi.Output[str]
    blob_endpoint: pulumi.Output[str]
    _created: pulumi.Input[str]
    _accepts_keys: bool

    @abstractmethod
    def share(self, name: str) -> "FileShare": ...

    @abstractmethod
    def container(self, name: str) -> "BlobContainer": ...

    def reach(
        self, share: "FileShare", subnet: Subnet | None, location: pulumi.Output[str], *, by: str
    ) -> "FileShare":
        """`share`, unless the account's firewall is known to shut out `by`, which mounts it from there."""
        return share

    @cached_property
    def key(self) -> pulumi.Output[str]:
        """A secret. It opens the whole account, so only what cannot use a role should get it."""
        if not self._accepts_keys:
            raise pulumi.RunError(
                f"The storage account {self.entry} admits only Entra identities, so its key "
                "is of no use, and a container group cannot mount its shares. Use one that allows keys."
            )
        return shared_key(self, STORAGE_ACCOUNT_KEY, self.id, self._created)


@dataclass(frozen=True, eq=False)
class FileShare:
    """What a mount takes."""

    account: StorageAccount
    name: pulumi.Output[str]
    """What uses it waits until the share exists."""

    @property
    def account_name(self) -> pulumi.Output[str]:
        return self.account.name

    @property
    def account_key(self) -> pulumi.Output[str]:
        return self.account.key


class BlobContainer(Component):
    """The parent of a container and of the grants on it."""

    id: pulumi.Output[str]
    name: pulumi.Output[str]
    url: pulumi.Output[str]

    def __init__(self, account: StorageAccount, entry: str, renamed_from: str | None = None) -> None:
        prefix = f"{account.pulumi_resource_name}/containers/"
        super().__init__(
            "keylatch:azure:BlobContainer", entry, account.child(), renamed_from=renamed_from, prefix=prefix
        )
        self._account = account

    def _stand_for(self, name: pulumi.Input[str], *, external_grants: bool = False) -> None:
        self.name = pulumi.Output.from_input(name)
        self.id = pulumi.Output.concat(self._account.id, "/blobServices/default/containers/", name)
        self.url = pulumi.Output.concat(self._account.blob_endpoint, name)
        self._grants = ScopeGrants(self, self.id, external=external_grants)
        self.register_outputs({})

    def grant_read(self, identity: Identity) -> Grant:
        return self._grants.grant(identity, READ_BLOBS)

    def grant_write(self, identity: Identity) -> Grant:
        """Reading, writing and deleting blobs."""
        return self._grants.grant(identity, WRITE_BLOBS)
