"""The plugin's look-up of an existing registry."""

from keylatch.azure.base.wire import ById
from keylatch.core.wire import FunctionType, Properties


class FoundRegistry(Properties):
    id: str
    login_server: str
    repository_permissions: bool


FIND_REGISTRY = FunctionType("keylatch:azure:findRegistry", ById, FoundRegistry)
