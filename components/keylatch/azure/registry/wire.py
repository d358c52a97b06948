"""The properties of its resources in the plugin."""

from keylatch.azure.base.wire import ById
from keylatch.core.wire import FunctionType, Properties


class FoundRegistry(Properties):
    id: str
    login_server: str
    repository_permissions: bool


FIND_REGISTRY = FunctionType("keylatch:azure:findRegistry", ById, FoundRegistry)
