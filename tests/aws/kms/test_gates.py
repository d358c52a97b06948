"""The cloud's clock stands still, and moves on only when a gate says that it is waiting."""

import json

import pytest

from keylatch.aws.kms import wire as schema
from keylatch.core.errors import Failure, Refusal
from keylatch.provider.values import UNKNOWN, Change
from tests.support.aws_calls import new_key, new_role
from tests.support.key_policies import ACCOUNT, APP, policy, statement

LAG = 600


@pytest.fixture
def waits(clock):
    class Waits(list):
        def __call__(self, line):
            self.append(line)
            clock.now += 2 * LAG

    return Waits()


def test_the_state_gate_waits_for_a_key_that_kms_does_not_show_yet(make_aws, handler_for, waits):
    aws = make_aws(lags={"kms-key": LAG})
    key = new_key(aws.client("kms"))
    state = handler_for(aws, schema.KMS_KEY_GATE, on_wait=waits).create(
        schema.KeyInputs(key_arn=key, enabled=True)
    )
    assert waits == [f"waiting for the key to be enabled: KMS does not know {key}"]
    assert (state.evidence, state.probes) == ("recorded", 2)


def test_the_state_gate_times_out_with_the_state_and_the_way_back(aws, kms, handler_for):
    key = new_key(kms)
    kms.schedule_key_deletion(KeyId=key)
    with pytest.raises(Failure, match=r"the key is PendingDeletion.*cancel-key-deletion"):
        handler_for(aws, schema.KMS_KEY_GATE, timeout=0).create(schema.KeyInputs(key_arn=key, enabled=True))


def test_a_key_without_material_passes_only_once_its_date_has(aws, kms, handler_for):
    key, gate = new_key(kms, Origin="EXTERNAL"), handler_for(aws, schema.KMS_KEY_GATE)
    assert gate.drift(schema.KeyInputs(key_arn=key, enabled=True), None) == "the key is PendingImport"
    assert (
        gate.drift(schema.KeyInputs(key_arn=key, enabled=True, valid_to="2020-01-01T00:00:00Z"), None) is None
    )


def test_the_policy_gate_waits_for_the_new_policy(make_aws, handler_for, clock, waits):
    aws = make_aws(lags={"kms-key": LAG})
    kms, sent = aws.client("kms"), json.dumps(policy(statement()))
    key = new_key(kms, Policy=json.dumps(policy()))
    clock.now += 2 * LAG
    kms.put_key_policy(KeyId=key, Policy=sent)
    handler_for(aws, schema.KMS_POLICY_GATE, on_wait=waits).create(
        schema.PolicyInputs(key_arn=key, policy=sent)
    )
    (line,) = waits
    assert f"Principal AWS {APP}" in line


def test_a_refresh_finds_that_a_role_in_the_policy_was_deleted(aws, kms, handler_for):
    role = new_role(aws, "brief")
    sent = json.dumps(policy(statement([APP, role["Arn"]])))
    gate = handler_for(aws, schema.KMS_POLICY_GATE)
    inputs = schema.PolicyInputs(key_arn=new_key(kms, Policy=sent), policy=sent)
    state = gate.create(inputs)
    assert gate.drift(inputs, state) is None
    aws.client("iam").delete_role(RoleName="brief")
    assert f"has Principal AWS {role['RoleId']}" in gate.drift(inputs, state)


def test_the_alias_gate_waits_while_a_moved_alias_leads_to_the_old_key(make_aws, handler_for, clock, waits):
    aws = make_aws(lags={"kms-alias": LAG})
    kms = aws.client("kms")
    old, new = new_key(kms), new_key(kms)
    kms.create_alias(AliasName="alias/app", TargetKeyId=old)
    clock.now += 2 * LAG
    kms.update_alias(AliasName="alias/app", TargetKeyId=new)
    gate = handler_for(aws, schema.KMS_ALIAS_GATE, on_wait=waits)
    gate.create(schema.AliasInputs(key_arn=new, aliases=["alias/app"]))
    assert waits == [f"waiting for alias/app to lead to the key: alias/app leads to {old}"]


def test_the_grant_gate_waits_until_it_is_listed_and_finds_it_revoked(make_aws, handler_for, clock, waits):
    aws = make_aws(lags={"kms-grant": LAG})
    kms = aws.client("kms")
    key = new_key(kms)
    grant = kms.create_grant(KeyId=key, GranteePrincipal=APP, Operations=["Decrypt"])["GrantId"]
    gate = handler_for(aws, schema.KMS_GRANT_GATE, on_wait=waits)
    inputs = schema.GrantInputs(key_arn=key, grant_id=grant, grantee=APP)
    state = gate.create(inputs)
    assert (state.probes, state.detail) == (2, f"KMS lists Decrypt for {APP}")
    kms.revoke_grant(KeyId=key, GrantId=grant)
    clock.now += 2 * LAG
    assert gate.drift(inputs, state) == "KMS does not list it"


def previewed(gate, *principals):
    gate.preview(Change({}, {"principals": list(principals)}), None)


@pytest.mark.parametrize("typed", [APP.replace("app", "App"), APP.replace("role/", "role/team/")])
def test_a_wrong_case_or_path_is_refused_at_preview_with_iams_spelling(aws, handler_for, typed):
    with pytest.raises(Refusal, match=f"{typed} is {APP} in IAM"):
        previewed(handler_for(aws, schema.PRINCIPALS_GATE, identity="previewer"), UNKNOWN, typed)


def test_a_missing_role_is_a_warning_at_preview_and_waited_for_during_up(aws, handler_for, warned):
    late = f"arn:aws:iam::{ACCOUNT}:role/late"
    gate = handler_for(aws, schema.PRINCIPALS_GATE, on_wait=lambda line: new_role(aws, "late"))
    previewed(gate, late)
    assert warned == [f"IAM has no {late} yet. `up` fails unless it exists by then."]
    assert gate.create(schema.PrincipalsInputs(principals=[late])).detail == f"IAM knows {late}"


def test_a_caller_who_may_not_ask_iam_is_told_what_went_unchecked(aws, handler_for, warned):
    without_rights = {"assumeRoles": [{"roleArn": APP}]}
    gate = handler_for(aws, schema.PRINCIPALS_GATE, selectors=without_rights)
    assert gate.create(schema.PrincipalsInputs(principals=[APP])).detail == "1 could not be looked up"
    assert warned == [
        f"The path and letter case of {APP} were not checked, because the caller lacks iam:GetRole."
    ]


def test_a_gate_outlasts_throttling_and_dropped_connections(make_aws, handler_for):
    aws = make_aws("hostile", lags={"kms-key": 0})
    inputs = schema.KeyInputs(key_arn=new_key(aws.client("kms")), enabled=True)
    gate = handler_for(aws, schema.KMS_KEY_GATE, interval=0.001)
    assert {gate.create(inputs).evidence for _ in range(60)} == {"recorded"}
    assert len({request.error for request in aws.requests if request.operation == "DescribeKey"}) > 2


def test_the_state_gate_sets_a_rotation_that_the_provider_did_not_get_to(aws, kms, handler_for):
    key = new_key(kms)
    inputs = schema.KeyInputs(key_arn=key, enabled=True, rotation_days=90)

    def writes():
        return sum(each.operation == "EnableKeyRotation" for each in aws.requests)

    handler_for(aws, schema.KMS_KEY_GATE).drift(inputs, None)
    handler_for(aws, schema.KMS_KEY_GATE).create(schema.KeyInputs(key_arn=key, enabled=True))
    assert writes() == 0
    for _ in range(2):
        handler_for(aws, schema.KMS_KEY_GATE).create(inputs)
    assert (kms.get_key_rotation_status(KeyId=key)["RotationPeriodInDays"], writes()) == (90, 1)
