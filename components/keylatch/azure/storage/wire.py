"""The properties of the look-ups of accounts and shares, and of an account's key."""

from keylatch.azure.base.wire import ById, SharedKeyInputs, SharedKeyState
from keylatch.core.wire import FunctionType, Properties, ResourceType


class FoundStorageAccount(Properties):
    id: str
    name: str
    blob_endpoint: str = ""
    """A premium file account has none."""
    created: str
    accepts_keys: bool
    location: str = ""
    open_to_all_networks: bool = True
    admitted_subnets: list[str] = []
    admits_addresses: bool = False
    has_private_endpoints: bool = False


class FoundFileShare(Properties):
    protocol: str


FIND_STORAGE_ACCOUNT = FunctionType("keylatch:azure:findStorageAccount", ById, FoundStorageAccount)
FIND_FILE_SHARE = FunctionType("keylatch:azure:findFileShare", ById, FoundFileShare)


class StorageAccountKeyState(SharedKeyState):
    created: str = ""
    """When the key was last regenerated. Reader can see that."""


STORAGE_ACCOUNT_KEY = ResourceType(
    "keylatch:azure:StorageAccountKey", SharedKeyInputs, StorageAccountKeyState, ("value",)
)
