"""Looks up a container registry."""

from keylatch.azure.base.wire import ById
from keylatch.azure.client.worker import ArmLookUp
from keylatch.azure.registry.wire import FoundRegistry
from keylatch.provider.handler import Function

# The first stable version that shows `roleAssignmentMode`.
_API = "2025-11-01"


class FindRegistry(ArmLookUp, Function[ById, FoundRegistry]):
    def call(self, arguments: ById) -> FoundRegistry:
        found = self.existing("registry", arguments.id, _API, collection="registries")
        properties = found["properties"]
        return FoundRegistry(
            id=found["id"],
            login_server=properties["loginServer"],
            repository_permissions=properties.get("roleAssignmentMode") == "AbacRepositoryPermissions",
        )
