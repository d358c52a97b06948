"""What the grants to a vault's creator and to a cluster's share.

A change of who is granted is a replacement. The engine deletes the old resource last, and only once all else
has gone through, which may be in a later `up`. So that delete is where a grant ends, and where one is made
again that the deletion of a declared grant took with it.
"""

from abc import abstractmethod

from keylatch.azure.access.wire import CreatorGrantState
from keylatch.azure.client.worker import AzureWorker
from keylatch.core.wire import InputsT
from keylatch.provider.handler import Handler
from keylatch.provider.values import Change


class CreatorGrant(AzureWorker, Handler[InputsT, CreatorGrantState]):
    @abstractmethod
    def grant(self, inputs: InputsT, principal_id: str, principal_type: str) -> None: ...

    def record(self, inputs: InputsT, state: CreatorGrantState) -> CreatorGrantState:
        self.operation.sessions.latest[self.operation.urn] = Change({}, inputs.to_wire(), state.to_wire())
        return state

    def successor(self) -> tuple[InputsT, CreatorGrantState] | None:
        """What stands in the place of the resource that is being deleted. A destroy leaves nothing."""
        latest = self.operation.sessions.latest.get(self.operation.urn)
        if latest is None:
            return None
        return self.type.inputs.model_validate(latest.after), self.type.state.model_validate(latest.state)

    def renew(self, inputs: InputsT, state: CreatorGrantState) -> None:
        if state.principal_id:
            self.attempt(
                "the creator's grant to be renewed",
                lambda: self.grant(
                    inputs, state.principal_id, state.principal_type or self.azure.sign_in.caller().type
                ),
            )
