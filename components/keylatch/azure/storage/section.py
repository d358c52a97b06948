"""The `storageAccounts` section, and the existing shares that other sections name."""

from keylatch.azure.identity.section import IdentitiesSection
from keylatch.azure.network.section import NetworkSection
from keylatch.azure.resource_group.section import placed
from keylatch.azure.storage.account import ExistingStorage, FileShare
from keylatch.azure.storage.component import BlobContainerArgs, Storage, StorageArgs
from keylatch.azure.storage.spec import (
    STORAGE_ACCOUNTS,
    OwnShare,
    StorageFirewallSettings,
    StorageSettings,
    resolve_share,
)
from keylatch.azure.vault.args import Firewall
from keylatch.azure.vault.section import VaultsSection
from keylatch.core.references import ObjectKind, Reference
from keylatch.rules.subnet_uses import STORAGE_FIREWALL
from keylatch.stack.section import Existing, Section, Sections, entry_options


class StorageAccountsSection(Section):
    key = STORAGE_ACCOUNTS
    built: dict[str, Storage]

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self._existing = Existing(self.stack, _existing)
        self.built = {
            entry: self._create(entry, settings) for entry, settings in self.stack[STORAGE_ACCOUNTS].items()
        }

    def share(self, reference: Reference) -> FileShare:
        found = resolve_share(self.stack, reference)
        if isinstance(found, OwnShare):
            return self.built[found.account].share(found.entry)
        return self._existing.get(found.parent.parent).share(found.name)

    def outputs(self) -> object:
        return {entry: _outputs(account) for entry, account in self.built.items()}

    def _create(self, entry: str, settings: StorageSettings) -> Storage:
        section, key = self.sections.section, settings.encryption_key
        identities = section(IdentitiesSection)
        containers = {
            name: BlobContainerArgs.from_settings(
                container,
                readers=[*map(identities.identity, container.readers)],
                writers=[*map(identities.identity, container.writers)],
            )
            for name, container in settings.containers.items()
        }
        args = StorageArgs.from_settings(
            settings,
            **placed(self.sections, settings.tags),
            containers=containers,
            firewall=self._firewall(entry, settings.firewall) if settings.firewall else None,
            encryption_key=section(VaultsSection).object(key, ObjectKind.KEY) if key else None,
            identity=identities.managed(settings.identity) if settings.identity else None,
        )
        return Storage(entry, args, entry_options(self.stack))

    def _firewall(self, entry: str, settings: StorageFirewallSettings) -> Firewall:
        network, by = self.sections.section(NetworkSection), f"the storage account {entry}"
        subnets = dict.fromkeys(map(network.subnet, settings.allow_subnets))
        return Firewall(
            allow_ips=settings.allow_ips,
            allow_subnets=[subnet.use_for(STORAGE_FIREWALL, by=by) for subnet in subnets],
            trusted_services=settings.trusted_services,
        )


def _existing(name: str, account_id: str, external: bool) -> ExistingStorage:
    return ExistingStorage(name, id=account_id, external_grants=external)


def _outputs(account: Storage) -> dict[str, object]:
    held = {
        "shares": {entry: {"name": share.name} for entry, share in account.shares.items()},
        "containers": {entry: {"id": each.id, "url": each.url} for entry, each in account.containers.items()},
    }
    own = {"id": account.id, "name": account.name, "blobEndpoint": account.blob_endpoint}
    return {**own, **{kind: entries for kind, entries in held.items() if entries}}
