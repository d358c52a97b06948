"""What the grants to a vault's creator and to a cluster's share.

A change of who is granted is a replacement. The engine creates the new resource, deletes the grants that the
stack no longer declares, and deletes the old resource last, possibly in a later `up`. So that last delete
ends the old grant. It also renews the new grant, which deleting an equal declared grant may have removed.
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
        """The resource that replaces the one being deleted. None in a destroy."""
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
