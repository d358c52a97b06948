"""Taking an existing key over, without changing who may use it.

Pulumi imports a key only while its inputs match it, and some of its versions name no cause when
they do not. So every difference is refused first, with the line that ends it.
"""

import json
from collections.abc import Iterator

from keylatch.plugin.aws.worker import AwsWorker
from keylatch.plugin.waiting import NotYet, Ready
from keylatch.rules.key_policy.document import difference
from keylatch.rules.kms_keys import SYMMETRIC, recovery_command
from keylatch.rules.refusal import Refusal
from keylatch.schema.aws import Adoption, KeyPreflightInputs


class Adopter(AwsWorker):
    def check_adoption(self, inputs: KeyPreflightInputs) -> None:
        wanted = inputs.adoption
        if wanted is None:
            return
        if found := self.attempt("the key to adopt", lambda: list(self._differences(inputs, wanted))):
            lines = "".join(f"\n- {line}" for line in found)
            raise Refusal(
                f"To adopt {wanted.key_arn}, describe it as it is, and change it afterwards:{lines}"
            )

    def add_missing_tags(self, inputs: KeyPreflightInputs) -> None:
        """The one write: a stack's tags go on all of its keys, so no entry could match without it."""
        wanted = inputs.adoption
        if wanted is None:
            return

        def tagged() -> Ready[None] | NotYet:
            missing = wanted.tags.keys() - self._tags(wanted.key_arn).keys()
            if not missing:
                return Ready(None)
            self.aws.kms(wanted.key_arn).tag_resource(
                KeyId=wanted.key_arn, Tags=[{"TagKey": key, "TagValue": wanted.tags[key]} for key in missing]
            )
            return NotYet(f"it lacks {', '.join(sorted(missing))}")

        self.until("the adopted key to show its tags", tagged, steady=True)

    def _differences(self, inputs: KeyPreflightInputs, wanted: Adoption) -> Iterator[str]:
        arn = wanted.key_arn
        key = self.describe_key(arn)
        if key and key["KeyState"].endswith("Deletion"):
            raise Refusal(f"{arn} cannot be adopted: it is {key['KeyState']}. Run: {recovery_command(arn)}")
        if key is None or key["KeyState"].startswith("Pending"):
            raise Refusal(
                f"{arn} cannot be adopted: {'it is ' + key['KeyState'] if key else 'there is no such key'}."
            )
        regions = key.get("MultiRegionConfiguration", {})
        if (key["KeyManager"], key["Origin"]) != ("CUSTOMER", "AWS_KMS") or (
            regions.get("MultiRegionKeyType") == "REPLICA"
        ):
            raise Refusal(
                f"{arn} cannot be adopted: only a customer managed key with material from KMS can, and no "
                "replica. To use it, name it by its ARN wherever a key is asked for."
            )
        for name, actual, said in (
            ("spec", key["KeySpec"], wanted.spec),
            ("usage", key["KeyUsage"], wanted.usage),
            ("multiRegion", key.get("MultiRegion", False), wanted.multi_region),
            ("enabled", key["Enabled"], inputs.enabled),
            ("description", key.get("Description", ""), wanted.description),
        ):
            if said not in (None, actual):
                yield f"set {name}: {json.dumps(actual, ensure_ascii=False)}"
        if key["KeySpec"] == SYMMETRIC and (days := self._rotation_days(arn)) != inputs.rotation_days:
            yield f"set rotationDays: {days}" if days else "set rotation: false"
        for tag, value in self._tags(arn).items():
            if wanted.tags.get(tag) != value and not tag.startswith("aws:"):
                yield f"set tags: {json.dumps({tag: value}, ensure_ascii=False)}"
        stored = self.aws.kms(arn).get_key_policy(KeyId=arn, PolicyName="default")["Policy"]
        if differs := difference(inputs.policy, stored):
            yield f"set policyFile to the output of `aws kms get-key-policy --key-id {arn}`: it {differs}"
        for alias in wanted.aliases:
            if self.describe_key(arn, alias):
                yield f"leave out {alias}, which exists and stays as it is"
        for replica in regions.get("ReplicaKeys", []):
            if replica["Region"] in wanted.replicas:
                yield f"leave out the replica in {replica['Region']}, which exists and stays as it is"
        if wanted.deletion_window_days is not None or inputs.bypass_lockout:
            yield "leave out deletionWindowDays and bypassLockoutCheck, which cannot be read from a key"

    def _rotation_days(self, key_arn: str) -> int | None:
        status = self.aws.kms(key_arn).get_key_rotation_status(KeyId=key_arn)
        return status.get("RotationPeriodInDays") if status["KeyRotationEnabled"] else None

    def _tags(self, key_arn: str) -> dict[str, str]:
        # One page holds the 50 tags that a key can have.
        tags = self.aws.kms(key_arn).list_resource_tags(KeyId=key_arn, Limit=50)["Tags"]
        return {tag["TagKey"]: tag["TagValue"] for tag in tags}
