"""A vault that is recovered ends up as the stack file describes it."""

import pytest

from tests.support.vaults import VaultClients

pytestmark = [pytest.mark.engine, pytest.mark.slow]

STRANGER = "3f1c0e52-7d4b-4c1a-9a55-0b6e2f8d9c11"
VAULT = {
    "name": "shop-vault",
    "authorization": "accessPolicies",
    "softDeleteRetentionDays": 7,
    "secrets": {"a": {"generate": {}}},
}


def stack(**vault):
    return {
        "platform:resourceGroup": {"name": "shop"},
        "platform:vaults": {"app": VAULT | vault},
        "platform:identities": {"web": {"reads": ["app/a"]}},
    }


def test_a_recovered_vault_gets_the_stacks_settings_and_policies(make_sandbox, make_project):
    sandbox = make_sandbox()
    azure, project = sandbox.azure, make_project(sandbox, config=stack())
    made = project.up().outputs["vaults"]["app"]
    clients = VaultClients(sandbox, made["uri"])
    value = clients.value("a")

    def found():
        return azure.arm("GET", made["id"])["properties"]

    def holders():
        return {policy["objectId"] for policy in found()["accessPolicies"]}

    own = holders()
    by_hand = {"tenantId": azure.tenant_id, "objectId": STRANGER, "permissions": {"secrets": ["get"]}}
    azure.arm("PUT", f"{made['id']}/accessPolicies/add", {"properties": {"accessPolicies": [by_hand]}})
    azure.arm("DELETE", made["id"])
    project.configure(stack(recover=True, sku="premium"))
    project.up("--refresh")
    assert (holders(), found()["sku"]["name"], clients.value("a")) == (own, "premium", value)

    project.configure(stack(recover=True, enabledForDeployment=True))
    project.up()
    assert holders() == own

    # Outside the state, so that its secret is not soft-deleted: a closed vault could not recover that.
    azure.arm("DELETE", made["id"])
    project.destroy("--refresh")
    closed = {"recover": True, "authorization": "rbac", "firewall": {"allowIps": ["20.30.40.50"]}}
    project.configure(stack(**closed, softDeleteRetentionDays=90))
    assert "Set `softDeleteRetentionDays: 7`" in project.preview(identity="previewer", check=False).output

    project.configure(stack(**closed))
    project.up()
    assert (found()["networkAcls"]["defaultAction"], found()["enableRbacAuthorization"]) == ("Deny", True)
    assert (found()["enabledForDeployment"], holders()) == (False, set())
    assert project.preview("--refresh").changes == []
