"""Looks up a managed identity by its ARM id. azure-native's own look-up stays within one subscription."""

from keylatch.azure.base.wire import ById
from keylatch.azure.client.worker import ArmLookUp
from keylatch.azure.identity.wire import FoundIdentity
from keylatch.provider.handler import Function

_API = "2023-01-31"


class FindIdentity(ArmLookUp, Function[ById, FoundIdentity]):
    def call(self, arguments: ById) -> FoundIdentity:
        found = self.existing("managed identity", arguments.id, _API, collection="userAssignedIdentities")
        properties = found["properties"]
        return FoundIdentity(
            id=found["id"], principal_id=properties["principalId"], client_id=properties["clientId"]
        )
