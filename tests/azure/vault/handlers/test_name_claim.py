"""A chosen vault name, for a deployer whose rights end at one resource group."""

import pytest

from keylatch.azure.vault.wire import VAULT_NAME_CLAIM
from keylatch.core.errors import Refusal


@pytest.fixture
def plugin(make_plugin):
    plugin = make_plugin()
    azure, subscription = plugin.azure, f"/subscriptions/{plugin.azure.subscription_id}"
    azure.arm("PUT", f"{subscription}/resourceGroups/shop", {"location": "eastus2"})
    for each in azure.arm("GET", f"{subscription}/providers/Microsoft.Authorization/roleAssignments")[
        "value"
    ]:
        azure.arm("DELETE", each["id"])
    azure.grant("deployer", "Owner", f"{subscription}/resourceGroups/shop")
    return plugin


def claim(plugin, recover):
    inputs = VAULT_NAME_CLAIM.inputs(
        vault_name="shop-vault", location="eastus2", resource_group="shop", recover=recover, watched=""
    )
    return plugin.handler(VAULT_NAME_CLAIM).create(inputs)


def test_the_vault_is_made_with_a_warning_that_its_name_was_not_checked(plugin):
    assert claim(plugin, recover=False).create_mode == "default"
    (warning,) = plugin.warnings
    assert "shop-vault was not checked" in warning


def test_a_recovery_says_which_right_is_missing(plugin):
    with pytest.raises(Refusal, match=r"cannot be recovered.*Reader on the subscription"):
        claim(plugin, recover=True)
