"""A storage account with its file shares and blob containers.

Builds, in this order:
- a guard against replacing the account;
- for an encryption key: an identity, its grant on the key, and the gate;
- the account, and its blob service's versioning and soft delete;
- shares and containers, and the containers' grants with their gates.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pulumi
from pulumi_azure_native import storage

from keylatch.azure.access.principal import Identity
from keylatch.azure.base.names import BLOB_CONTAINER, SHARE, STORAGE_ACCOUNT
from keylatch.azure.base.resources import UntypedIdentity
from keylatch.azure.identity.component import ExistingIdentity, ManagedIdentity, own_identity
from keylatch.azure.resource_group.component import ResourceGroup, group_and_name, placement_guard
from keylatch.azure.storage.account import BlobContainer, FileShare, StorageAccount
from keylatch.azure.storage.spec import STORAGE_KEY_NEEDS, Redundancy, firewall_addresses, identity_name
from keylatch.azure.vault.args import Firewall
from keylatch.azure.vault.base import VaultObject
from keylatch.azure.vault.encryption import grant_encryption
from keylatch.azure.vault.former_keys import keep_until_moved
from keylatch.core import consent as holders
from keylatch.core.errors import Refusal
from keylatch.core.guard_facts import flag
from keylatch.core.names import choices
from keylatch.core.resources import known_in_preview, refusing, unknown_if_skipped, with_dependencies
from keylatch.core.spec import Tags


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


T = TypeVar("T")


class _StorageAccount(UntypedIdentity, storage.StorageAccount): ...


class Storage(StorageAccount):
    def __init__(self, name: str, args: StorageArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("keylatch:azure:Storage", name, opts, renamed_from=args.renamed_from)
        name = self.pulumi_resource_name
        with refusing(f"The storage account {self.entry}"):
            _check(name, args)
        self.args, group = args, args.resource_group
        self._accepts_keys = bool(args.shares) if args.entra_only is None else not args.entra_only
        guard = placement_guard(
            self,
            group,
            deployed_id=self.deployed_id(name, holders.STORAGE_ACCOUNT),
            noun="storage account",
            contents="files and blobs",
            name=args.name,
            allow_replace=args.allow_replace,
            # Azure changes this only by a migration that takes days, never by an update.
            permanent={"zoneRedundant": flag("Z" in args.redundancy)},
        )

        self.account = _StorageAccount(
            name,
            account_name=args.name,
            resource_group_name=group.name,
            location=group.location,
            kind="StorageV2",
            sku=storage.SkuArgs(name=f"Standard_{args.redundancy}"),
            minimum_tls_version="TLS1_2",
            enable_https_traffic_only=True,
            allow_blob_public_access=False,
            allow_cross_tenant_replication=False,
            allow_shared_key_access=self._accepts_keys,
            default_to_o_auth_authentication=True,
            network_rule_set=_network_rules(args.firewall),
            tags=args.tags,
            **self._encryption(protect=self.is_protected),
            # A refresh copies the upgrade to Data Lake into the inputs, where it would replace the account.
            opts=guard.options()
            .merge(guard.new_one_first(args.name))
            .merge(pulumi.ResourceOptions(ignore_changes=["isHnsEnabled"])),
        )
        self.id, self.name = self.account.id, self.account.name
        self.blob_endpoint = known_in_preview(
            self.account,
            unknown_if_skipped(self.account, self.account.primary_endpoints).blob,
            lambda id_: self._ask(id_).primary_endpoints.blob,
        )
        self._created = known_in_preview(
            self.account, self.account.creation_time, lambda id_: self._ask(id_).creation_time
        )

        kept = storage.DeleteRetentionPolicyArgs(enabled=True, days=args.soft_delete_days)
        self.blob_service = storage.BlobServiceProperties(
            f"{name}/blobs",
            blob_services_name="default",
            resource_group_name=group.name,
            account_name=self.name,
            is_versioning_enabled=args.versioning,
            delete_retention_policy=kept,
            container_delete_retention_policy=kept,
            opts=self.child_options(),
        )
        self.shares = {entry: self._share(entry, share) for entry, share in args.shares.items()}
        self.containers = {entry: _Container(self, entry, each) for entry, each in args.containers.items()}
        self.register_outputs({"id": self.id, "name": self.name})

    def share(self, name: str) -> FileShare:
        return self._pick("share", name, self.shares)

    def container(self, name: str) -> BlobContainer:
        return self._pick("container", name, self.containers)

    def _encryption(self, *, protect: bool) -> dict[str, Any]:
        """Sent also without a key, since ARM keeps the old one when an update leaves it out."""
        args, key = self.args, self.args.encryption_key
        if deployed := self.deployed_child(self.pulumi_resource_name, holders.STORAGE_ACCOUNT):
            was = deployed.inputs.get("encryption", {}).get("keyVaultProperties") or {}
            keep_until_moved(f"The storage account {self.entry}", was.get("keyVaultUri"), was.get("keyName"))
        # Queues and tables fall under the account's key only if that was chosen at its creation.
        covered = storage.EncryptionServiceArgs(enabled=True, key_type="Account")
        services = storage.EncryptionServicesArgs(blob=covered, file=covered, queue=covered, table=covered)
        if key is None:
            # No `identity`: one that is attached must stay while the account leaves its former key.
            return {"encryption": storage.EncryptionArgs(key_source="Microsoft.Storage", services=services)}
        identity = args.identity or own_identity(
            self,
            args.resource_group,
            known_as=identity_name(self.pulumi_resource_name),
            declared_as=identity_name(self.entry),
            tags=args.tags,
        )
        grant = grant_encryption(key, identity, STORAGE_KEY_NEEDS, protect=protect)
        return {
            "identity": storage.IdentityArgs(type="UserAssigned", user_assigned_identities=[identity.id]),
            "encryption": storage.EncryptionArgs(
                key_source="Microsoft.Keyvault",
                services=services,
                encryption_identity=storage.EncryptionIdentityArgs(
                    encryption_user_assigned_identity=identity.id
                ),
                # Without a version, Storage looks for a new one every day.
                key_vault_properties=storage.KeyVaultPropertiesArgs(
                    key_vault_uri=grant.carry(key.vault.uri),
                    key_name=with_dependencies(key.name, *key.resources),
                ),
            ),
        }

    def _share(self, entry: str, args: ShareArgs) -> FileShare:
        prefix = f"{self.pulumi_resource_name}/shares/"
        name = self.child_names(holders.FILE_SHARE, prefix, entry, args.renamed_from).name
        share = storage.FileShare(
            prefix + name,
            share_name=name,
            resource_group_name=self.args.resource_group.name,
            account_name=self.name,
            share_quota=args.quota_gb,
            opts=self.child_options().merge(pulumi.ResourceOptions(ignore_changes=["shareName"])),
        )
        return FileShare(self, unknown_if_skipped(share, share.name))

    def _ask(self, account_id: str) -> pulumi.Output[storage.GetStorageAccountResult]:
        group, name = group_and_name(account_id)
        return storage.get_storage_account_output(
            resource_group_name=group, account_name=name, opts=pulumi.InvokeOutputOptions(parent=self)
        )

    def _pick(self, noun: str, name: str, held: Mapping[str, T]) -> T:
        if name not in held:
            raise pulumi.RunError(
                f"The storage account {self.entry} has no {noun} {name}. {choices(name, held)}"
            )
        return held[name]


class _Container(BlobContainer):
    def __init__(self, account: Storage, entry: str, args: BlobContainerArgs) -> None:
        super().__init__(account, entry, args.renamed_from)
        # After the blob service, so that no blob is ever written without versioning and soft delete.
        options = self.child_options(account.blob_service)
        self.container = storage.BlobContainer(
            self.pulumi_resource_name,
            container_name=self._names.name,
            resource_group_name=account.args.resource_group.name,
            account_name=account.name,
            public_access=storage.PublicAccess.NONE,
            opts=options.merge(pulumi.ResourceOptions(ignore_changes=["containerName"])),
        )
        self._stand_for(unknown_if_skipped(self.container, self.container.name))
        for reader in args.readers:
            self.grant_read(reader)
        for writer in args.writers:
            self.grant_write(writer)


def _check(name: str, args: StorageArgs) -> None:
    STORAGE_ACCOUNT.check_entry(name, args.name)
    for share in args.shares:
        SHARE.check(share)
    for container in args.containers:
        BLOB_CONTAINER.check(container)
    if args.identity is not None and args.encryption_key is None:
        raise Refusal("`identity` serves only to reach an `encryption_key`. Add one, or leave it out.")


def _network_rules(firewall: Firewall | None) -> storage.NetworkRuleSetArgs:
    """Sent even when open, since ARM keeps the old rules when an update leaves them out."""
    rules = firewall or Firewall()
    return storage.NetworkRuleSetArgs(
        default_action=storage.DefaultAction.DENY if firewall else storage.DefaultAction.ALLOW,
        bypass="AzureServices" if rules.trusted_services else "None",
        ip_rules=pulumi.Output.from_input(list(rules.allow_ips)).apply(_ip_rules),
        virtual_network_rules=[
            storage.VirtualNetworkRuleArgs(virtual_network_resource_id=subnet)
            for subnet in rules.allow_subnets
        ],
    )


def _ip_rules(allowed: Sequence[Any]) -> list[storage.IPRuleArgs]:
    with refusing("A storage firewall"):
        addresses = dict.fromkeys(address for each in allowed for address in firewall_addresses(each))
    return [storage.IPRuleArgs(i_p_address_or_range=address) for address in addresses]
