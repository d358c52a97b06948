"""Looks up a managed identity by its ARM id. azure-native's own look-up stays within one subscription."""

from keylatch.azure.client.worker import AzureWorker
from keylatch.azure.identity.wire import FIND_IDENTITY, FindIdentityArguments, FoundIdentity
from keylatch.core.errors import Refusal
from keylatch.provider.handler import Function

_API = "2023-01-31"


class FindIdentity(AzureWorker, Function[FindIdentityArguments, FoundIdentity]):
    type = FIND_IDENTITY

    def call(self, arguments: FindIdentityArguments) -> FoundIdentity:
        found = self.attempt("the identity to be looked up", lambda: self.azure.arm.find(arguments.id, _API))
        if found is None:
            raise Refusal(f"The identity {arguments.id} does not exist. Check the reference.")
        properties = found["properties"]
        return FoundIdentity(
            id=found["id"], principal_id=properties["principalId"], client_id=properties["clientId"]
        )
