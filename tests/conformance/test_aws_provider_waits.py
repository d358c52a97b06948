"""The real aws provider hangs on raw input in the sandbox, and not on the same input after Keylatch."""

import subprocess
import sys
from pathlib import Path

import pytest

from keylatch.aws.kms.spec import KmsKeySpec
from tests.support import naive_kms as naive
from tests.support.tofu import Tofu

pytestmark = pytest.mark.conformance

# Counted from when the inputs that work have finished. The provider needs 8 s to accept a key that matches.
PATIENCE_SECONDS = 30


@pytest.fixture
def sandbox(make_sandbox):
    sandbox = make_sandbox("laggy")
    sandbox.take_on(naive.ROLES)
    return sandbox


def keys(policies, dates):
    imported = {"key_material_base64": naive.MATERIAL, "enabled": True}
    return {
        "resource": {
            "aws_kms_key": {name: {"policy": policy} for name, policy in policies.items()},
            "aws_kms_external_key": {name: {**imported, "valid_to": date} for name, date in dates.items()},
        }
    }


def addresses(policies, dates):
    return {f"aws_kms_key.{name}" for name in policies} | {f"aws_kms_external_key.{name}" for name in dates}


def test_raw_inputs_are_still_waiting_when_harmless_ones_have_long_finished(sandbox, tmp_path):
    policies, dates = naive.hanging_policies(sandbox), naive.hanging_dates()
    harmless = {"json_true": naive.JSON_TRUE, "two_aws_keys": naive.TWO_AWS_KEYS}
    whole = {"whole_seconds": f"{naive.next_month()}Z"}
    tofu = Tofu(tmp_path / "tofu", sandbox, "aws")
    tofu.write(keys(policies | harmless, dates | whole))

    apply = tofu.apply_for(PATIENCE_SECONDS, after=addresses(harmless, whole))

    assert apply.errors == []
    assert apply.finished == addresses(harmless, whole)
    assert apply.still_waiting == addresses(policies, dates)
    # They wait for their keys to match, not for their keys to be made.
    assert len(sandbox.aws.inventory()) == len(apply.finished | apply.still_waiting)


def test_the_same_inputs_after_keylatch_apply_and_plan_clean_or_are_refused(sandbox, tmp_path):
    raw = naive.hanging_policies(sandbox) | {"json_true": naive.JSON_TRUE, "two_aws_keys": naive.TWO_AWS_KEYS}
    command = [Path(sys.executable).with_name("keylatch"), "kms-policy", "--look-up", "-"]
    answers = {
        name: subprocess.run(command, input=text, env=sandbox.environment(), capture_output=True, text=True)
        for name, text in raw.items()
    }
    refused = {name for name, answer in answers.items() if answer.returncode == 2}
    assert refused == {"unique_id", "sts_near_arn", "sts_role", "role_in_wrong_case", "two_aws_keys"}
    policies = {name: answer.stdout for name, answer in answers.items() if name not in refused}
    dates = {name: KmsKeySpec(valid_to=date).expiry for name, date in naive.hanging_dates().items()}
    tofu = Tofu(tmp_path / "tofu", sandbox, "aws")
    tofu.write(keys(policies, dates))

    assert tofu.apply().finished == addresses(policies, dates)
    assert tofu.plan() == {}
