import json
from pathlib import Path

import pulumi
import pulumi_aws as aws
import pytest

from keylatch.aws import KmsKey, KmsKeyArgs
from keylatch.testing import UNKNOWN, deploy
from tests.support.key_policies import ACCOUNT, APP, OWNER, ROOT, SSO, policy, statement
from tests.support.naive_kms import MATERIAL, next_month

IMPORTED = {"material": {"fromConfig": "material"}}


def keys(entries, region="us-east-1", config=None, **options):
    given = {"aws:region": region, "platform:kmsKeys": entries} | (config or {})
    return deploy(given, secrets={"platform:material": MATERIAL}, **options)


def statements(key):
    return {part.get("Sid"): part for part in json.loads(key.inputs["policy"])["Statement"]}


def test_a_plain_key_rotates_has_an_alias_and_names_only_its_account():
    stack = keys({"app": {}})
    key = stack.resource(kind="Key")
    key.assert_inputs(isEnabled=True, enableKeyRotation=True, rotationPeriodInDays=365, multiRegion=False)
    assert json.loads(key.inputs["policy"]) == policy({"Sid": "Account"} | OWNER, owner=False)
    alias = stack.resource(kind="Alias").outputs["name"]
    stack.assert_outputs(kmsKeys={"app": {"arn": key.outputs["arn"], "keyId": key.id, "aliases": [alias]}})
    assert [each for each in stack.resources() if "deployer" in str(each.inputs)] == []


def test_settings_reach_the_key_and_its_tags_win_over_the_stacks():
    entry = {
        "description": "Releases",
        "enabled": False,
        "spec": "ECC_NIST_P256",
        "usage": "SIGN_VERIFY",
        "deletionWindowDays": 7,
        "bypassLockoutCheck": True,
        "tags": {"owner": "releases"},
    }
    stack = keys({"app": entry}, config={"platform:tags": {"owner": "platform", "cost": "42"}})
    stack.resource(kind="Key").assert_inputs(
        description="Releases",
        isEnabled=False,
        customerMasterKeySpec="ECC_NIST_P256",
        keyUsage="SIGN_VERIFY",
        enableKeyRotation=False,
        rotationPeriodInDays=None,
        deletionWindowInDays=7,
        bypassPolicyLockoutSafetyCheck=True,
        tags={"owner": "releases", "cost": "42"},
    )


def test_access_follows_intent():
    stack = keys(
        {"app": {"administrators": [SSO], "users": [APP], "services": ["logs.{{region}}.amazonaws.com"]}}
    )
    stack.assert_can(APP, "decrypt", "app")
    stack.assert_cannot(APP, "administer", "app")
    stack.assert_can(SSO, "administer", "app")
    stack.assert_cannot(SSO, "decrypt", "app")
    stack.assert_can("logs.us-east-1.amazonaws.com", "encrypt", "app")


def test_the_key_waits_for_its_checks_and_its_consumers_for_its_gates():
    def program():
        key = KmsKey("app")
        aws.sns.Topic("by-arn", kms_master_key_id=key.arn)
        aws.sns.Topic("by-id", kms_master_key_id=key.key_id)
        aws.sns.Topic("by-alias", kms_master_key_id=key.aliases[0])

    stack = deploy(program)
    stack.resource(kind="Key").assert_waits_for(
        *map(stack.resource, ("app/guard", "app/principals", "app/preflight"))
    )
    for topic in stack.resources("Topic"):
        topic.assert_waits_for(stack.resource("app/state"), stack.resource("app/policy"))
    stack.resource("by-alias").assert_waits_for(stack.resource("app/aliases"))


def key_for_a_new_role():
    role = aws.iam.Role("app", name="app", assume_role_policy="{}")
    KmsKey("orders", KmsKeyArgs(users=[role.arn, APP, ACCOUNT, ROOT]))


def test_the_policy_is_normalised_after_outputs_resolve():
    stack = deploy(key_for_a_new_role)
    assert statements(stack.resource(kind="Key"))["Users"]["Principal"] == {"AWS": [APP, ROOT]}
    stack.resource("orders/principals").assert_inputs(principals=[APP])


def test_a_preview_tolerates_a_role_that_is_yet_to_be_made():
    assert deploy(key_for_a_new_role, preview=True).resource(kind="Key").inputs["policy"] is UNKNOWN


def test_an_unknown_principal_does_not_hide_a_bad_one_from_the_preview():
    def program():
        role = aws.iam.Role("app", assume_role_policy="{}")
        KmsKey("orders", KmsKeyArgs(users=[role.arn, "AIDAEXAMPLEEXAMPLE123"]))

    with pytest.raises(pulumi.RunError, match=r"users\[1\]: 'AIDAEXAMPLEEXAMPLE123' is a unique id"):
        deploy(program, preview=True)


def test_a_file_and_inline_statements_are_joined_and_filled_in_for_each_replica(tmp_path):
    logs = statement(Sid="Logs", Principal={"Service": "logs.{{region}}.amazonaws.com"})
    (tmp_path / "key.json").write_text(json.dumps(policy(logs)), "utf-16")
    entry = {
        "policyFile": "key.json",
        "statements": [statement([APP, APP], Sid="Inline")],
        "aliases": ["app"],
        "multiRegion": True,
        "replicas": ["eu-west-1"],
    }
    stack = keys({"app": entry}, folder=tmp_path)
    key, replica = stack.resource(kind="Key"), stack.resource(kind="ReplicaKey")
    assert statements(key)["Logs"]["Principal"] == {"Service": "logs.us-east-1.amazonaws.com"}
    assert statements(replica)["Logs"]["Principal"] == {"Service": "logs.eu-west-1.amazonaws.com"}
    assert statements(replica)["Inline"] == statement(Sid="Inline")
    replica.assert_inputs(primaryKeyArn=key.outputs["arn"], region="eu-west-1", tags=key.inputs["tags"])
    replica.assert_waits_for(stack.resource("app/state"))
    assert sorted(alias.outputs["arn"] for alias in stack.resources("Alias")) == [
        f"arn:aws:kms:{region}:{ACCOUNT}:alias/app" for region in ("eu-west-1", "us-east-1")
    ]


def test_imported_material_is_enabled_dated_in_whole_seconds_and_kept_secret():
    moment = next_month()
    entry = IMPORTED | {"validTo": f"{moment}.52+00:00", "multiRegion": True, "replicas": ["us-west-2"]}
    stack = keys({"app": entry})
    for kind in ("ExternalKey", "ReplicaExternalKey"):
        stack.resource(kind=kind).assert_inputs(
            enabled=True, validTo=f"{moment}Z", keyMaterialBase64=MATERIAL
        )
        assert stack.resource(kind=kind).ignore_changes == []
    stack.assert_kept_secret(MATERIAL)


def test_material_that_python_gives_in_plain_is_kept_secret_too():
    deploy(lambda: KmsKey("app", KmsKeyArgs(material=MATERIAL))).assert_kept_secret(MATERIAL)


@pytest.mark.parametrize(
    "kind", [{}, {"spec": "HMAC_512"}, {"spec": "ECC_NIST_P384", "usage": "SIGN_VERIFY"}], ids=str
)
def test_encrypted_material_gets_a_stand_in_that_fits_the_spec(kind):
    config = {"aws:region": "us-east-1", "platform:material": {"secure": "v1:AAAA"}}
    stack = deploy(config | {"platform:kmsKeys": {"app": IMPORTED | kind}})
    stack.resource(kind="ExternalKey").assert_inputs(keySpec=kind.get("spec", "SYMMETRIC_DEFAULT"))


def test_a_date_that_has_passed_warns_and_is_not_imported_again():
    stack = keys({"app": IMPORTED | {"validTo": "2020-01-01T00:00:00Z"}})
    assert any("expired at 2020-01-01T00:00:00Z" in warning for warning in stack.warnings)
    assert stack.resource(kind="ExternalKey").ignore_changes == ["validTo", "enabled"]


def test_an_adopted_key_is_imported_and_gets_no_alias_or_description_unasked():
    key_id = "1234abcd-12ab-34cd-56ef-1234567890ab"
    stack = keys({"app": {"adopt": f"arn:aws:kms:us-east-1:{ACCOUNT}:key/{key_id}"}})
    assert stack.resource(kind="Key").import_id == key_id
    stack.resource(kind="Key").assert_inputs(description=None)
    assert stack.resources("Alias") == []


def test_a_key_whose_creation_was_interrupted_can_be_adopted_under_another_name():
    interrupted = keys({"app": {}})
    key = interrupted.resource(kind="Key")
    stack = keys({"legacy": {"adopt": key.outputs.pop("arn")}}, after=interrupted)
    assert stack.resource(kind="Key").urn == key.urn


def test_protection_covers_all_that_aws_holds_and_no_gate():
    entry = {
        "multiRegion": True,
        "replicas": ["us-west-2"],
        "grants": {"app": {"grantee": APP, "operations": ["Decrypt"]}},
    }
    stack = keys({"app": entry}, config={"platform:protect": True, "aws:allowedAccountIds": [ACCOUNT]})
    protected = [each for each in stack.resources() if each.protect]
    assert protected == stack.resources("aws:*")
    assert {each.kind for each in protected} == {"Key", "ReplicaKey", "Alias", "Grant"}


def test_in_govcloud_nothing_names_the_commercial_partition():
    entry = {
        "users": ["arn:{{partition}}:iam::{{account}}:role/app", "444455556666"],
        "multiRegion": True,
        "replicas": ["us-gov-east-1"],
        "grants": {"partner": {"grantee": "444455556666", "operations": ["Decrypt"]}},
    }
    mail = {"platform:mailFeedback": {"mail": {"key": "app", "domains": ["example.com"]}}}
    stack = keys({"app": entry}, "us-gov-west-1", mail)
    stack.assert_can(APP.replace(":aws:", ":aws-us-gov:"), "decrypt", "app")
    assert [each for each in stack.resources() if "arn:aws:" in str(each.inputs)] == []
    assert "10 feedback-smtp.us-gov-west-1.amazonses.com" in str(stack.outputs)


def test_a_role_that_only_a_replica_names_is_looked_up_too():
    entry = {"users": [APP + "-{{region}}"], "multiRegion": True, "replicas": ["us-west-2"]}
    gate = keys({"app": entry}).resource("app/principals")
    gate.assert_inputs(principals=[f"{APP}-us-east-1", f"{APP}-us-west-2"])


@pytest.mark.parametrize("given", [lambda: "prod", lambda: pulumi.Output.from_input([APP])])
@pytest.mark.parametrize("field", ["aliases", "users"])
def test_what_stands_in_place_of_a_list_is_refused(field, given):
    with pytest.raises(pulumi.RunError, match=f"{field}: This (must be a list|.* cannot be an Output)"):
        deploy(lambda: KmsKey("app", KmsKeyArgs(**{field: given()})))


def test_the_provider_reads_the_rotation_also_of_a_key_that_cannot_rotate():
    denied = OWNER | {"Effect": "Deny", "Action": "kms:GetKeyRotationStatus"}
    with pytest.raises(pulumi.RunError, match="Deploying this key takes kms:GetKeyRotationStatus"):
        deploy(lambda: KmsKey("app", KmsKeyArgs(spec="HMAC_256", statements=[denied])))


@pytest.mark.parametrize(
    ("held", "cause"),
    [
        ({"grants": {"app": {"grantee": ACCOUNT, "operations": ["Decrypt"]}}}, "the grant app"),
        ({"multiRegion": True, "replicas": ["us-west-2"]}, "a replica in us-west-2"),
    ],
)
def test_a_disabled_key_that_is_to_be_made_cannot_get_its_grants_or_replicas(held, cause):
    config = {"aws:region": "us-east-1", "platform:kmsKeys": {"app": held | {"enabled": False}}}
    with pytest.raises(pulumi.RunError, match=f"would be a new key: KMS cannot make {cause} while"):
        deploy(config, preview=True)


@pytest.mark.parametrize("as_given", [str, Path])
def test_python_reads_a_policy_file(tmp_path, as_given):
    (tmp_path / "key.json").write_text(json.dumps(policy(statement(Sid="FromFile"))))
    stack = deploy(lambda: KmsKey("app", policy_file=as_given("key.json")), folder=tmp_path)
    assert statements(stack.resource(kind="Key"))["FromFile"] == statement(Sid="FromFile")


@pytest.mark.parametrize("written", [dict, json.dumps])
def test_a_policy_may_be_an_output_of_text_or_of_a_mapping(written):
    own = policy(statement(Sid="Own"))
    stack = deploy(lambda: KmsKey("app", policy=pulumi.Output.from_input(written(own))))
    assert statements(stack.resource(kind="Key"))["Own"] == statement(Sid="Own")


def test_raw_material_is_refused_and_no_material_is_shown():
    with pytest.raises(pulumi.RunError) as refused:
        KmsKeyArgs(material=bytes(range(200, 232)))
    assert str(refused.value) == "KmsKeyArgs: material: This must be text, not a bytes."
    assert MATERIAL not in repr(KmsKeyArgs(material=MATERIAL))


TAGGED = {"keylatch-stack": "platform/test"}
NO_TAGGING = policy(OWNER | {"Effect": "Deny", "Action": "kms:TagResource"})


def tags_of(stack):
    return stack.resource(kind="Key").inputs["tags"]


def deployed_without_tags(**arguments):
    """As Python's keys were before they got the stack's tag."""

    def untagged(resource):
        if resource.type_ == "aws:kms/key:Key":
            resource.props["tags"] = {}
        return pulumi.ResourceTransformationResult(resource.props, resource.opts)

    return deploy(lambda: KmsKey("app", **arguments, opts=pulumi.ResourceOptions(transformations=[untagged])))


def test_a_deployed_key_gets_the_stacks_tag_only_if_the_policy_in_force_allows_it():
    assert tags_of(deploy(lambda: KmsKey("app"), after=deployed_without_tags())) == TAGGED

    opened = deploy(lambda: KmsKey("app"), after=deployed_without_tags(policy=NO_TAGGING))
    assert tags_of(opened) == {}
    assert tags_of(deploy(lambda: KmsKey("app"), after=opened)) == TAGGED


def test_a_deleted_role_in_the_refreshed_policy_does_not_stop_the_next_run():
    refreshed = deployed_without_tags()
    deleted = statement("AROAEXAMPLEDELETED000", Action="kms:*")
    refreshed.resource(kind="Key").inputs["policy"] = json.dumps(policy(deleted))
    assert tags_of(deploy(lambda: KmsKey("app"), after=refreshed)) == TAGGED


def test_a_new_key_has_the_stacks_tag_whatever_its_policy_and_keeps_it():
    first = deploy(lambda: KmsKey("app", policy=NO_TAGGING))
    assert tags_of(first) == tags_of(deploy(lambda: KmsKey("app", policy=NO_TAGGING), after=first)) == TAGGED


@pytest.mark.parametrize(("own", "tags"), [(None, TAGGED), (NO_TAGGING, {})])
def test_an_adopted_key_gets_the_stacks_tag_ahead_of_its_import_if_its_policy_allows_it(own, tags):
    arn = f"arn:aws:kms:us-east-1:{ACCOUNT}:key/1234abcd-12ab-34cd-56ef-1234567890ab"
    stack = deploy(lambda: KmsKey("app", adopt=arn, policy=own))
    adoption = stack.resource("app/preflight").inputs["adoption"]
    assert tags_of(stack) == adoption["tags"] == tags
    assert adoption["inPython"]


def test_a_key_with_all_the_tags_that_aws_takes_keeps_them():
    tags = {f"tag{number}": "x" for number in range(50)}
    assert tags_of(deploy(lambda: KmsKey("app", tags=tags))) == tags


def test_a_tag_that_is_an_output_is_checked_once_it_is_known():
    with pytest.raises(pulumi.RunError, match="KMS key app: AWS rejects the tag 'owner'") as refused:
        deploy(lambda: KmsKey("app", tags={"owner": pulumi.Output.secret("R&D")}))
    assert "R&D" not in str(refused.value)
