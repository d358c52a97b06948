"""Waits until a vault can switch between roles and access policies without shutting its deployers out."""

import time

from keylatch.cloud.azure.authorization import Operation
from keylatch.plugin.azure.worker import AzureWorker
from keylatch.plugin.handler import Gate, Observation
from keylatch.plugin.waiting import NotYet, Ready
from keylatch.rules.vault_access import ADMINISTER_VAULT
from keylatch.schema.base import GateState
from keylatch.schema.grants import AUTHORIZATION_GATE, AuthorizationGateInputs

_ADMINISTER = [Operation(name, is_data_action=True) for name in ADMINISTER_VAULT.data_actions]


class AuthorizationGate(AzureWorker, Gate[AuthorizationGateInputs]):
    """The vault itself cannot be asked, since it ignores the new grants until it has switched."""

    type = AUTHORIZATION_GATE

    def goal(self, inputs: AuthorizationGateInputs) -> str:
        return f"the deployers' new grants on {inputs.vault_id.rpartition('/')[2]}, ahead of its switch"

    def probe(self, inputs: AuthorizationGateInputs) -> Ready[Observation] | NotYet:
        recorded = Ready(Observation("recorded", "the new grants are made", time.time()))
        if not inputs.rbac:
            return recorded
        authorization, caller = self.azure.authorization, self.azure.sign_in.caller().object_id
        held = authorization.assignments(inputs.vault_id, caller)
        # Whoever deploys an empty vault need not be let in.
        needed = [one for one in _ADMINISTER if any(each.allows(one) for each in held)]
        groups = sorted({each.principal_id for each in held if each.principal_type == "Group"})
        allowed = authorization.check_access(inputs.vault_id, caller, groups, needed) if needed else None
        if allowed is None:
            return recorded
        if not allowed:
            return NotYet("Azure's access check still says NotAllowed", "A new role can take ten minutes")
        granted_at = max(each.created for each in held)
        return Ready(Observation("evaluated", "Azure's access check allows the deployer", granted_at))

    def drift(self, inputs: AuthorizationGateInputs, state: GateState) -> str | None:
        """It stands for a moment that has passed."""
        return None
