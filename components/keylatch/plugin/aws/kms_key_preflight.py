"""The checks ahead of a key that take its last state or the caller, neither of which a program sees."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from keylatch.plugin.aws.adoption import Adopter
from keylatch.plugin.handler import Handler
from keylatch.plugin.wire import Change, is_known
from keylatch.rules.key_policy.lockout import PUT_POLICY, shuts_out
from keylatch.rules.kms_material import check_new_expiry, check_takes
from keylatch.rules.refusal import Refusal
from keylatch.schema.aws import KMS_KEY_PREFLIGHT, KeyPreflightInputs
from keylatch.schema.base import State


class KmsKeyPreflight(Adopter, Handler[KeyPreflightInputs, State]):
    type = KMS_KEY_PREFLIGHT

    def preview(self, change: Change, state: State | None) -> Mapping[str, Any]:
        _vet(change)
        if _adopts(change) and is_known(dict(change.after)):
            self.check_adoption(KeyPreflightInputs.model_validate(change.after))
        return {}

    def create(self, inputs: KeyPreflightInputs) -> State:
        return self._pass(inputs, Change({}, inputs.to_wire()))

    def update(self, inputs: KeyPreflightInputs, old_inputs: KeyPreflightInputs, state: State) -> State:
        return self._pass(inputs, Change(old_inputs.to_wire(), inputs.to_wire()))

    def _pass(self, inputs: KeyPreflightInputs, change: Change) -> State:
        _vet(change)
        caller = str(self.attempt("AWS to answer", lambda: self.aws.caller))
        if _adopts(change):
            self.check_adoption(inputs)
            self.add_missing_tags(inputs)
        # Only here and never in a preview, which must be the same whoever runs it.
        elif (
            change.touches("policy")
            and not inputs.bypass_lockout
            and shuts_out(json.loads(inputs.policy)["Statement"], caller)
        ):
            raise Refusal(
                f"The key policy does not allow {PUT_POLICY} to {caller}, who is deploying, so KMS would "
                "reject it. List that role under administrators, or deploy as one that the policy names."
            )
        return State()


def _adopts(change: Change) -> bool:
    before, after = (side.get("adoption", {}).get("keyArn") for side in (change.before, change.after))
    return after not in (None, before)


def _vet(change: Change) -> None:
    now, valid_to = datetime.now(UTC), change.new("valid_to")
    # A replacement would be imported with the date too.
    if change.touches("valid_to") or (change.touches("allow_replace") and change.new("allow_replace")):
        check_new_expiry(valid_to, now)
    if added := [region for region in change.new("replicas") if region not in (change.old("replicas") or [])]:
        check_takes(f"a replica in {', '.join(added)}", change.new("enabled"), valid_to, now)
    if change.old("enabled") is False and not change.new("enabled"):
        _vet_while_disabled(change)


def _vet_while_disabled(change: Change) -> None:
    fix = "Set `enabled: true` with this edit, and disable the key in the next."
    if change.touches("rotation_days"):
        raise Refusal(f"KMS does not change the rotation of a disabled key. {fix}")
    if change.touches("valid_to"):
        raise Refusal(
            f"A new validTo imports the material again, which would enable this disabled key. {fix}"
        )
