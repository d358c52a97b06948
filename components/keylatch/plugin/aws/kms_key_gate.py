"""Waits until a key is in the state that was asked for, and finishes its rotation.

The provider turns rotation on after it has made the key. Stopped between the two, it records the key with
the rotation that it meant to set, and never comes back to it. This gate has then yet to run.
"""

from datetime import UTC, datetime

from keylatch.plugin.aws.worker import AwsWorker
from keylatch.plugin.handler import Gate, Observation
from keylatch.plugin.waiting import NotYet, Ready
from keylatch.rules.kms_material import has_expired
from keylatch.schema.aws import KMS_KEY_GATE, KeyInputs

_REFRESH = "If it was changed outside Pulumi, run `pulumi up --refresh`."
_ADVICE = {
    "PendingImport": "If its material was deleted, change validTo: only that imports it again.",
    "PendingDeletion": "Run `aws kms cancel-key-deletion` in time, then `pulumi up --refresh`.",
}


class KmsKeyGate(AwsWorker, Gate[KeyInputs]):
    type = KMS_KEY_GATE

    def goal(self, inputs: KeyInputs) -> str:
        return f"the key to be {_wanted(inputs).lower()}"

    def observe(self, inputs: KeyInputs) -> Observation:
        seen = super().observe(inputs)
        # The provider disables a key only after its rotation is set, and KMS then takes no other.
        if inputs.enabled and (days := inputs.rotation_days):
            self._see_to_rotation(inputs.key_arn, days)
        return seen

    def _see_to_rotation(self, key_arn: str, days: int) -> None:
        goal, kms = "the key to have its rotation", self.aws.kms(key_arn)

        def shown() -> Ready[None] | NotYet:
            status = kms.get_key_rotation_status(KeyId=key_arn)
            rotates = status["KeyRotationEnabled"] and status.get("RotationPeriodInDays") == days
            return Ready(None) if rotates else NotYet("it has been set, and KMS does not show it yet")

        if isinstance(self.attempt(goal, shown), NotYet):
            self.attempt(goal, lambda: kms.enable_key_rotation(KeyId=key_arn, RotationPeriodInDays=days))
            self.until(goal, shown, steady=True)

    def probe(self, inputs: KeyInputs) -> Ready[Observation] | NotYet:
        key = self.describe_key(inputs.key_arn)
        if key is None:
            return NotYet(f"KMS does not know {inputs.key_arn}", _REFRESH)
        state = key["KeyState"]
        if state == "PendingImport" and has_expired(inputs.valid_to, datetime.now(UTC)):
            # As the stack says it should be. The program warns of it on every run.
            return Ready(Observation("recorded", f"the material expired at {inputs.valid_to}"))
        if state != _wanted(inputs):
            return NotYet(f"the key is {state}", _ADVICE.get(state, _REFRESH))
        expiry = key.get("ValidTo")
        if expiry != (datetime.fromisoformat(inputs.valid_to) if inputs.valid_to else None):
            return NotYet(
                f"its material expires {f'at {expiry.isoformat()}' if expiry else 'never'}", _REFRESH
            )
        return Ready(Observation("recorded", f"KMS reports the key as {state}"))


def _wanted(inputs: KeyInputs) -> str:
    return "Enabled" if inputs.enabled else "Disabled"
