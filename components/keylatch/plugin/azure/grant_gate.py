"""What the gates of roles and of access policies share: the proof that `keylatch:prove` asks for."""

from dataclasses import replace
from typing import TypeVar

from keylatch.cloud.azure.vaults import uses_rbac
from keylatch.plugin.azure.canary import Canary, NoProof
from keylatch.plugin.azure.worker import AzureWorker
from keylatch.plugin.handler import Gate, Observation
from keylatch.plugin.waiting import NotYet
from keylatch.schema.grants import ROLE_GATE, GrantGateInputs, WrapProof

GrantT = TypeVar("GrantT", bound=GrantGateInputs)


class GrantGate(AzureWorker, Gate[GrantT]):
    def observe(self, inputs: GrantT) -> Observation:
        if inputs.external:
            self._ask_the_owner(inputs)
        goal, proof = self.goal(inputs), inputs.proof
        if not self.timing.prove or proof is None or self._is_ahead_of_a_switch(proof):
            return super().observe(inputs)
        # One sight of the grant is enough to start on the proof, which has a window of its own.
        self.until(goal, lambda: self.probe(inputs))
        try:
            self.until(goal, lambda: Canary(self.operation, proof).fly(), steady=True)
        except NoProof as reason:
            seen, why = super().observe(inputs), f"no disk encryption set could be made to prove it: {reason}"
            self.operation.warn(f"The grant is only {seen.evidence}, because {why}.")
            return replace(seen, detail=f"{seen.detail}; {why}")
        return Observation("proved", "Azure accepted the key for a disk encryption set under this identity")

    def _is_ahead_of_a_switch(self, proof: WrapProof) -> bool:
        """The vault still has its other `authorization`, so a proof would be one of the old grant."""
        vault_id = proof.key_id.rpartition("/keys/")[0]
        vault = self.attempt("the vault", lambda: self.azure.vaults.find(vault_id))
        return vault is not None and uses_rbac(vault) != (self.type is ROLE_GATE)

    def _ask_the_owner(self, inputs: GrantT) -> None:
        """Says at once what is missing, so that the owner can grant it while the gate still waits."""
        answer = self.attempt(self.goal(inputs), lambda: self.probe(inputs))
        if isinstance(answer, NotYet):
            self.operation.warn(f"Waiting for {self.goal(inputs)}: {answer.seen}. {answer.advice}.")
