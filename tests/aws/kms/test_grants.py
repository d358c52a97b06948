import pulumi
import pulumi_aws as aws
import pytest

from keylatch.aws import KmsGrantArgs, KmsKey, KmsKeyArgs
from keylatch.testing import deploy
from tests.support.key_policies import ACCOUNT, APP, OWNER, ROOT, policy


def test_a_grant_to_an_output_gives_only_what_was_asked_and_holds_its_workload_back():
    def program():
        role = aws.iam.Role("app", name="app", assume_role_policy="{}")
        grant = KmsKey("orders").grant_decrypt(role.arn)
        aws.sns.Topic("workload", kms_master_key_id=grant.key_arn)

    stack = deploy(program)
    stack.assert_can(APP, "decrypt", "orders")
    stack.assert_cannot(APP, "encrypt", "orders")
    assert APP not in stack.resource(kind="Key").inputs["policy"]
    stack.resource(kind="Grant").assert_waits_for(
        stack.resource("orders/state"), stack.resource("orders/grants/decrypt/principals")
    )
    stack.resource("workload").assert_waits_for(stack.resource(kind="KmsGrantGate"))


def test_a_later_grant_adds_to_an_earlier_one_and_a_repeated_one_is_made_once():
    def program():
        key = KmsKey("orders")
        assert key.grant_decrypt(APP) is key.grant_decrypt(APP)
        key.grant_encrypt(APP)

    stack = deploy(program)
    assert len(stack.resources("Grant")) == 2
    stack.assert_can(APP, "decrypt", "orders")
    stack.assert_can(APP, "encrypt", "orders")


def test_two_outputs_need_names():
    def program():
        key = KmsKey("orders")
        for name in ("one", "two"):
            key.grant_decrypt(aws.iam.Role(name, assume_role_policy="{}").arn)

    with pytest.raises(pulumi.RunError, match="Give each a `name`"):
        deploy(program)


def test_each_replica_gets_the_grant_with_its_grantee_as_kms_spells_it():
    grant = {"grantee": ACCOUNT, "operations": ["kms:Decrypt"], "contextSubset": {"table": "orders"}}
    entry = {"multiRegion": True, "replicas": ["us-west-2"], "grants": {"reports": grant}}
    grants = deploy({"aws:region": "us-east-1", "platform:kmsKeys": {"orders": entry}}).resources("Grant")
    assert sorted(each.inputs["keyId"].split(":")[3] for each in grants) == ["us-east-1", "us-west-2"]
    for each in grants:
        each.assert_inputs(
            granteePrincipal=ROOT,
            operations=["Decrypt"],
            constraints=[{"encryptionContextSubset": {"table": "orders"}}],
        )


def test_a_signing_key_has_nothing_to_decrypt():
    with pytest.raises(pulumi.RunError, match=r"cannot have 'Decrypt'. Use any of: Sign"):
        deploy(lambda: KmsKey("releases", KmsKeyArgs(spec="ML_DSA_65")).grant_decrypt(APP))


def test_a_grant_made_in_python_waits_for_a_preflight_that_knows_the_key():
    own = policy(OWNER | {"NotAction": "kms:CreateGrant"}, owner=False)
    del own["Statement"][0]["Action"]
    stack = deploy(lambda: KmsKey("orders", KmsKeyArgs(enabled=False, policy=own)).grant_decrypt(APP))
    preflight = stack.resource(kind="KmsGrantPreflight")
    preflight.assert_inputs(enabled=False, managersLack=["kms:CreateGrant"])
    assert preflight.inputs["terms"]["grantee"] == APP
    stack.resource(kind="Grant").assert_waits_for(preflight)


def test_exclusive_access_knows_each_regions_grants_and_waits_until_they_are_in_force():
    grants = {"app": {"grantee": APP, "operations": ["Decrypt"]}}
    entry = {"multiRegion": True, "replicas": ["us-west-2"], "grants": grants, "exclusiveAccess": True}
    stack = deploy({"aws:region": "us-east-1", "platform:kmsKeys": {"orders": entry, "shared": {}}})
    assert len(stack.resources("KmsExclusiveGrants")) == 2
    for region in ("", "/in/us-west-2"):
        grant = stack.resource(f"orders/grants/app{region}", "Grant")
        exclusive = stack.resource(f"orders/exclusive{region}")
        exclusive.assert_inputs(
            keyArn=grant.inputs["keyId"],
            declared=[{"id": grant.outputs["grantId"], "name": grant.outputs["name"]}],
        )
        exclusive.assert_waits_for(stack.resource(f"orders/grants/app{region}/listed"))


def test_exclusive_access_is_refused_where_the_policy_lets_nobody_revoke():
    own = policy(OWNER | {"NotAction": "kms:RevokeGrant"}, owner=False)
    del own["Statement"][0]["Action"]
    with pytest.raises(pulumi.RunError, match="takes kms:RevokeGrant"):
        deploy(lambda: KmsKey("orders", KmsKeyArgs(policy=own, exclusive_access=True)))


def test_a_later_grant_whose_name_would_have_it_revoked_is_refused():
    def renamed(resource):
        if resource.type_ == "aws:kms/grant:Grant":
            resource.props["name"] = "by-a-pattern"
        return pulumi.ResourceTransformationResult(resource.props, resource.opts)

    def program(*transformations):
        opts = pulumi.ResourceOptions(transformations=list(transformations))
        KmsKey("orders", KmsKeyArgs(exclusive_access=True), opts).grant_decrypt(APP)

    assert "/grants/" in deploy(program).resource(kind="Grant").outputs["name"]
    with pytest.raises(pulumi.RunError, match="`exclusive_access` would revoke it"):
        deploy(lambda: program(renamed), preview=True)


def test_a_grant_of_use_gives_what_the_key_is_for():
    stack = deploy(lambda: KmsKey("releases", KmsKeyArgs(spec="ML_DSA_65")).grant_use(APP))
    stack.resource(kind="Grant").assert_inputs(operations=["DescribeKey", "GetPublicKey", "Sign", "Verify"])


def test_one_operation_outside_a_list_is_not_read_letter_by_letter():
    with pytest.raises(pulumi.RunError, match="operations: This must be a list"):
        deploy(lambda: KmsKey("orders").grant("app", KmsGrantArgs(grantee=APP, operations="Decrypt")))


def test_a_role_is_granted_under_its_own_name_and_only_once():
    def program():
        role = aws.iam.Role("app", name="app", assume_role_policy="{}")
        other = aws.iam.Role("other", name="other", assume_role_policy="{}")
        key = KmsKey("orders", administrators=[other])
        assert key.grant_decrypt(role) is key.grant_decrypt(role)
        assert key.grant_encrypt(role.arn) is key.grant_encrypt(role.arn)
        key.grant_decrypt(other)
        key.grant("again", grantee=other, operations=["ReEncryptTo"], retiring_principal=role)

    stack = deploy(program)
    assert len(stack.resources("Grant")) == 4
    stack.resource("orders/grants/decrypt-app", "Grant").assert_inputs(granteePrincipal=APP)
    stack.resource("orders/grants/again", "Grant").assert_inputs(retiringPrincipal=APP)
    stack.assert_can(APP.replace("role/app", "role/other"), "administer", "orders")


def test_a_resource_that_is_not_a_principal_is_refused():
    with pytest.raises(pulumi.RunError, match="grantee: A resource of the type aws:sns/topic:Topic is not a"):
        deploy(lambda: KmsKey("orders").grant_decrypt(aws.sns.Topic("topic")), preview=True)
