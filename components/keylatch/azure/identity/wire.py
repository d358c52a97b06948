"""The look-up of a managed identity that another team owns."""

from keylatch.azure.base.wire import ById
from keylatch.core.wire import FunctionType, Properties


class FoundIdentity(Properties):
    id: str
    principal_id: str
    client_id: str


FIND_IDENTITY = FunctionType("keylatch:azure:findIdentity", ById, FoundIdentity)
