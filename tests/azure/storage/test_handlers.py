import pytest

from keylatch.azure.base.wire import ById
from keylatch.azure.storage.wire import FIND_STORAGE_ACCOUNT


@pytest.mark.parametrize(
    ("default", "public_access", "is_open", "rules_count"),
    [("Allow", "Enabled", True, True), ("Deny", "Enabled", False, True), ("Allow", "Disabled", False, False)],
)
def test_a_firewalls_rules_count_only_while_public_access_is_on(
    make_plugin, default, public_access, is_open, rules_count
):
    plugin = make_plugin()
    group = f"/subscriptions/{plugin.azure.subscription_id}/resourceGroups/shared"
    account_id = f"{group}/providers/Microsoft.Storage/storageAccounts/theirs"
    subnet_id = f"{group}/providers/Microsoft.Network/virtualNetworks/hub/subnets/jobs"
    plugin.azure.arm("PUT", group, {"location": "eastus2"})
    body = {"location": "eastus2", "kind": "StorageV2", "sku": {"name": "Standard_LRS"}}
    plugin.azure.arm("PUT", account_id, body)
    plugin.azure.world.find(account_id).properties.update(
        publicNetworkAccess=public_access,
        networkAcls={
            "defaultAction": default,
            "ipRules": [{"value": "203.0.113.7"}],
            "virtualNetworkRules": [{"id": subnet_id}],
        },
    )

    found = plugin.handler(FIND_STORAGE_ACCOUNT).call(ById(id=account_id))

    assert (found.open_to_all_networks, found.admits_addresses) == (is_open, rules_count)
    assert found.admitted_subnets == ([subnet_id] if rules_count else [])
