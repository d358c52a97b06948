import pytest

from tests.support.aws_calls import client_as

pytestmark = [pytest.mark.engine, pytest.mark.slow]

APP = "arn:aws-us-gov:iam::111122223333:role/app"
KEY = {"aliases": ["orders"], "grants": {"app": {"grantee": APP, "operations": ["Decrypt"]}}}


def test_on_a_protected_govcloud_stack_no_edit_or_destroy_makes_data_unreadable(make_sandbox, make_project):
    sandbox = make_sandbox()
    config = {
        "aws:region": "us-gov-west-1",
        "aws:allowedAccountIds": ["111122223333"],
        "platform:protect": True,
        "platform:kmsKeys": {"orders": KEY},
    }
    project = make_project(sandbox, config=config)
    project.up()
    data = sandbox.aws.client("kms").encrypt(KeyId="alias/orders", Plaintext=b"order 17")["CiphertextBlob"]
    before = sandbox.inventory()

    for edit, cause in (
        ({"multiRegion": True}, "would replace the KMS key orders, because `multiRegion` changes"),
        ({"multiRegion": True, "allowReplace": True}, "protect"),
    ):
        project.configure({"platform:kmsKeys": {"orders": KEY | edit}})
        up = project.up(check=False)
        assert up.exit_code
        assert cause in up.output
    assert project.destroy(check=False).exit_code

    assert sandbox.inventory() == before
    as_app = client_as(sandbox.aws, APP)
    assert as_app.decrypt(KeyId="alias/orders", CiphertextBlob=data)["Plaintext"] == b"order 17"
    assert {one.region for one in sandbox.aws.requests} == {"us-gov-west-1"}
