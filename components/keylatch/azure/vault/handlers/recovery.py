"""Gives a recovered vault the stack's settings.

Azure brings a vault back as it was, whatever the request says (azure-rest-api-specs issue 21306), and
the provider records what it asked for. So no preview and no refresh would show the difference.
"""

from typing import Any

from keylatch.azure.client.arm import Json
from keylatch.azure.client.worker import AzureWorker
from keylatch.azure.vault.wire import VaultRecoveryInputs as Inputs
from keylatch.core.wire import State
from keylatch.provider.handler import Handler
from keylatch.provider.waiting import NotYet, Ready

# Azure changes none of these. `VaultNameClaim` refuses a recovery with another retention.
_FIXED = ("createMode", "tenantId", "enableSoftDelete", "softDeleteRetentionInDays")
# What ARM means by leaving a property out.
_UNSET = {
    "networkAcls": {"defaultAction": "Allow", "bypass": "AzureServices"},
    "publicNetworkAccess": "Enabled",
}


class VaultRecovery(AzureWorker, Handler[Inputs, State]):
    def create(self, inputs: Inputs) -> State:
        return self._put_right(inputs, has_just_returned=bool(inputs.deleted_at))

    def update(self, inputs: Inputs, old_inputs: Inputs, state: State) -> State:
        return self._put_right(inputs, has_just_returned=inputs.deleted_at not in ("", old_inputs.deleted_at))

    def _put_right(self, inputs: Inputs, *, has_just_returned: bool) -> State:
        """Only a vault that has just returned loses its policies: later ones are resources in the state."""
        removed: set[str] = set()

        def step() -> Ready[None] | NotYet:
            vault = self.azure.vaults.get(inputs.vault_id)
            found = _UNSET | vault["properties"]
            stale = {
                name: wanted
                for name, wanted in inputs.properties.items()
                if name not in _FIXED and not _agrees(wanted, found.get(name))
            }
            # The provider cannot take a policy over, and one that is not declared would go on admitting.
            if has_just_returned and (policies := found.get("accessPolicies")):
                stale["accessPolicies"] = []
                removed.update(map(_described, policies))
            tags = {} if (vault.get("tags") or {}) == inputs.tags else {"tags": inputs.tags}
            if not stale and not tags:
                return Ready(None)
            self.azure.vaults.patch(inputs.vault_id, {"properties": stale, **tags})
            return NotYet(f"it had its former {', '.join([*stale, *tags])}")

        self.until("the recovered vault to have the stack's settings", step)
        if removed:
            self.operation.warn(
                f"Removed the access policies that came back with the vault: {'; '.join(sorted(removed))}. "
                "The stack makes its own again. Whoever else needs access must be granted it anew."
            )
        return State()


def _agrees(wanted: Any, found: Any) -> bool:
    """ARM adds properties of its own, changes case and order, and leaves out what is false or empty."""
    if isinstance(wanted, dict):
        return all(_agrees(value, (found or {}).get(name)) for name, value in wanted.items())
    if isinstance(wanted, list):
        held = found or []
        return all(any(_agrees(one, other) for other in held) for one in wanted) and all(
            any(_agrees(one, other) for one in wanted) for other in held
        )
    if isinstance(wanted, str):
        return wanted.lower().removesuffix("/32") == str(found).lower().removesuffix("/32")
    return bool(wanted == (found or False))


def _described(policy: Json) -> str:
    held = (f"{kind}: {', '.join(names)}" for kind, names in policy["permissions"].items() if names)
    return f"{policy['objectId']} ({' / '.join(held)})"
