"""What the program tells the plugin about rotation, disabling and recovery."""

from keylatch.testing import deploy
from tests.support.edits import after
from tests.support.stack_files import PLACES


def kms(**key):
    return PLACES | {"kmsKeys": {"orders": key}}


def test_a_key_whose_gate_passed_in_the_first_release_is_updated_only_with_its_rotation():
    released = deploy(kms())
    assert released.resource("orders/state").inputs.pop("rotationDays") == 365

    assert "rotationDays" not in after(released, kms()).resource("orders/state").inputs
    assert after(released, kms(rotationDays=90)).resource("orders/state").inputs["rotationDays"] == 90
    new_key = after(released, kms(multiRegion=True, allowReplace=True))
    is_new = (
        new_key.resource("orders/state").inputs["keyArn"]
        != released.resource("orders/state").inputs["keyArn"]
    )
    assert (is_new, new_key.resource("orders/state").inputs["rotationDays"]) == (True, 365)


def test_only_what_is_disabled_has_an_input_that_the_first_release_lacked():
    stack = deploy(PLACES | {"vaults": {"app": {"keys": {"on": {}, "off": {"enabled": False}}}}})
    assert "disablesEveryVersion" not in stack.resource("app/keys/on").inputs
    assert stack.resource("app/keys/off").inputs["disablesEveryVersion"] is True


def test_a_recovered_vault_is_put_right_ahead_of_its_gates_and_grants():
    vault = {"name": "shop-vault", "recover": True, "authorization": "accessPolicies", "keys": {"data": {}}}
    stack = deploy(PLACES | {"vaults": {"app": vault}, "identities": {"web": {"wraps": ["app/data"]}}})
    for name in ("app/resolves", "app/creator", "app/deployer-access", "app/policy/web", "app/keys/data"):
        stack.resource(name).assert_waits_for(stack.resource("app/recovery"))
