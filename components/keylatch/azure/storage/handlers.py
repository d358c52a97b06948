"""Looks up storage accounts and file shares, and fetches an account's key."""

from keylatch.azure.base.wire import ById, SharedKeyInputs
from keylatch.azure.client.arm import Json
from keylatch.azure.client.worker import ArmLookUp, AzureWorker
from keylatch.azure.storage.wire import (
    FoundFileShare,
    FoundStorageAccount,
    StorageAccountKeyState,
)
from keylatch.provider.handler import Function, Handler

_API = "2024-01-01"
_KEY = "key1"


class FindStorageAccount(ArmLookUp, Function[ById, FoundStorageAccount]):
    def call(self, arguments: ById) -> FoundStorageAccount:
        found = self.existing("storage account", arguments.id, _API, collection="storageAccounts")
        properties = found["properties"]
        # With public access off, ARM still shows the rules, and none of them counts.
        is_closed = properties.get("publicNetworkAccess") == "Disabled"
        rules: Json = {"defaultAction": "Deny"} if is_closed else properties.get("networkAcls") or {}
        return FoundStorageAccount(
            id=found["id"],
            name=found["name"],
            blob_endpoint=properties["primaryEndpoints"].get("blob", ""),
            created=properties["creationTime"],
            accepts_keys=properties.get("allowSharedKeyAccess") is not False,
            location=found["location"],
            open_to_all_networks=rules.get("defaultAction") != "Deny",
            admitted_subnets=[each["id"] for each in rules.get("virtualNetworkRules") or []],
            admits_addresses=bool(rules.get("ipRules")),
            has_private_endpoints=bool(properties.get("privateEndpointConnections")),
        )


class FindFileShare(ArmLookUp, Function[ById, FoundFileShare]):
    def call(self, arguments: ById) -> FoundFileShare:
        share = self.existing("file share", arguments.id, _API, collection="shares")
        return FoundFileShare(protocol=share["properties"].get("enabledProtocols") or "SMB")


class StorageAccountKey(AzureWorker, Handler[SharedKeyInputs, StorageAccountKeyState]):
    """Fetches the first key during `up`. A refresh needs only Reader to see that it was regenerated."""

    def create(self, inputs: SharedKeyInputs) -> StorageAccountKeyState:
        return self.attempt("the storage account's key", lambda: self._fetch(inputs.resource_id))

    def drift(self, inputs: SharedKeyInputs, state: StorageAccountKeyState) -> str | None:
        return None if self._created(inputs.resource_id) == state.created else f"{_KEY} was regenerated"

    def _fetch(self, account_id: str) -> StorageAccountKeyState:
        # Read first, so that a key regenerated between the two calls shows as drift.
        created = self._created(account_id)
        keys = self.azure.arm.request("POST", f"{account_id}/listKeys", _API).json()["keys"]
        value = next(key["value"] for key in keys if key["keyName"] == _KEY)
        return StorageAccountKeyState(value=value, created=created)

    def _created(self, account_id: str) -> str:
        """Empty for an old account whose key was never regenerated."""
        times = self.azure.arm.get(account_id, _API)["properties"].get("keyCreationTime") or {}
        return str(times.get(_KEY) or "")
