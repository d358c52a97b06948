"""Makes whoever creates a cluster its admin, once, if it lists none. Not even an Owner is one otherwise.

It is the plugin's work because the caller is never an input: the preview must be the same for everyone.
"""

from keylatch.cloud.azure.authorization import Operation
from keylatch.plugin.azure.creator_grant import CreatorGrant
from keylatch.plugin.wire import Change
from keylatch.rules.clusters import CLUSTER_ADMIN
from keylatch.schema.clusters import CLUSTER_CREATOR_GRANT
from keylatch.schema.clusters import ClusterCreatorGrantInputs as Inputs
from keylatch.schema.grants import CreatorGrantState as State

_ADMINISTER = Operation("Microsoft.ContainerService/managedClusters/namespaces/write", is_data_action=True)


class ClusterCreatorGrant(CreatorGrant[Inputs]):
    type = CLUSTER_CREATOR_GRANT

    def create(self, inputs: Inputs) -> State:
        if not inputs.wanted:
            return self.record(inputs, State())
        granted = self.attempt("the creator's role to be recorded", lambda: self._grant_caller(inputs))
        return self.record(inputs, granted)

    def update(self, inputs: Inputs, old_inputs: Inputs, state: State) -> State:
        self._revoke(old_inputs, state)
        return self.create(inputs)

    def delete(self, inputs: Inputs, state: State) -> None:
        self._revoke(inputs, state)
        if (successor := self.successor()) and successor[0].cluster_id == inputs.cluster_id:
            self.renew(*successor)

    def replacements(self, change: Change) -> list[str]:
        """Azure refuses the creator a role that they hold as a listed admin, and then that one is deleted."""
        return ["wanted"] if change.touches("wanted") and change.new("wanted") else []

    def drift(self, inputs: Inputs, state: State) -> str | None:
        if not state.principal_id:
            return None
        held = self.azure.authorization.assignments(inputs.cluster_id, state.principal_id)
        return None if any(each.allows(_ADMINISTER) for each in held) else "the creator's role was removed"

    def grant(self, inputs: Inputs, principal_id: str, principal_type: str) -> None:
        self.azure.authorization.assign(inputs.cluster_id, principal_id, principal_type, CLUSTER_ADMIN.id)

    def _grant_caller(self, inputs: Inputs) -> State:
        caller = self.azure.sign_in.caller()
        self.grant(inputs, caller.object_id, caller.type)
        return State(principal_id=caller.object_id, principal_type=caller.type)

    def _revoke(self, inputs: Inputs, state: State) -> None:
        if state.principal_id:
            self.attempt(
                "the creator's role to be removed",
                lambda: self.azure.authorization.revoke(
                    inputs.cluster_id, state.principal_id, CLUSTER_ADMIN.id
                ),
            )
