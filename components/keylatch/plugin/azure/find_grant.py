"""Whether a vault already has a grant that the stack is about to make."""

from keylatch.plugin.azure.worker import AzureWorker
from keylatch.plugin.handler import Function
from keylatch.schema.grants import FIND_GRANT, FindGrantArguments, FoundGrant


class FindGrant(AzureWorker, Function[FindGrantArguments, FoundGrant]):
    type = FIND_GRANT

    def call(self, arguments: FindGrantArguments) -> FoundGrant:
        return FoundGrant(exists=self.attempt("the vault's grants", lambda: self._exists(arguments)))

    def _exists(self, wanted: FindGrantArguments) -> bool:
        vault, principal_id = self.azure.vaults.find(wanted.vault_id), wanted.principal_id.lower()
        if vault is None:
            return False
        if not wanted.role_id:
            policies = vault["properties"].get("accessPolicies") or []
            return any(each["objectId"].lower() == principal_id for each in policies)
        grant = (f"{wanted.vault_id}{wanted.path}".lower(), principal_id, wanted.role_id)
        return any(
            (each.scope.lower(), each.principal_id.lower(), each.role_id.lower()) == grant
            for each in self.azure.authorization.made_within(wanted.vault_id)
        )
