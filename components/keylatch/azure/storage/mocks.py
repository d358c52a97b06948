"""Storage accounts, file shares and blob containers."""

from keylatch.azure.base.mock_access import Role
from keylatch.azure.base.mocks import arm_resource, cloud, group_id
from keylatch.core.mocks.call import Call, Values, look_up

_TYPE = "Microsoft.Storage/storageAccounts"
_CONTAINERS = f"{_TYPE}/blobServices/containers"
_CREATED = "2026-01-01T00:00:00.0000000Z"


def _blob_endpoint(call: Call, account: str) -> str:
    return f"https://{account}.blob.{cloud(call).storage_suffix}/"


def _account(call: Call) -> Values:
    made = arm_resource(call, _TYPE, "accountName")
    return {
        **made,
        "creationTime": _CREATED,
        "primaryEndpoints": {"blob": _blob_endpoint(call, made["name"])},
    }


def _within(call: Call, path: str, name: str) -> Values:
    return {
        "id": f"{group_id(call)}/providers/{_TYPE}/{call.inputs['accountName']}/{path}/{name}",
        "name": name,
    }


def _find(call: Call) -> Values:
    account_id = call.inputs["id"]
    name = account_id.rpartition("/")[2]
    usual = {"id": account_id, "name": name, "created": _CREATED, "acceptsKeys": True}
    return call.find(account_id, {**usual, "blobEndpoint": _blob_endpoint(call, name)})


RESOURCES = {
    "azure-native:storage:StorageAccount": _account,
    "azure-native:storage:BlobServiceProperties": lambda call: _within(call, "blobServices", "default"),
    "azure-native:storage:BlobContainer": lambda call: _within(
        call, "blobServices/default/containers", call.inputs.get("containerName", call.name)
    ),
    "azure-native:storage:FileShare": lambda call: _within(
        call, "fileServices/default/shares", call.inputs.get("shareName", call.name)
    ),
    "keylatch:azure:StorageAccountKey": lambda call: {"value": call.hex(64), "created": _CREATED},
}
FUNCTIONS = {
    "azure-native:storage:getStorageAccount": look_up(_account),
    "keylatch:azure:findStorageAccount": _find,
    "keylatch:azure:findFileShare": lambda call: call.find(call.inputs["id"], {"protocol": "SMB"}),
}
DATA_ACTIONS = {_TYPE: [f"{_CONTAINERS}/blobs/*"]}
ROLES = {
    "2a2b9908-6ea1-4ae2-8e65-a410df84e7d1": Role(
        "Storage Blob Data Reader", [f"{_CONTAINERS}/read"], data_actions=[f"{_CONTAINERS}/blobs/read"]
    ),
    "ba92f5b4-2d11-453d-a403-e96b0029c9fe": Role(
        "Storage Blob Data Contributor",
        [f"{_CONTAINERS}/{verb}" for verb in ("read", "write", "delete")],
        data_actions=[
            f"{_CONTAINERS}/blobs/{verb}" for verb in ("read", "write", "delete", "add/action", "move/action")
        ],
    ),
}
