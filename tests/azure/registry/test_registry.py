import pytest

from keylatch.azure import (
    ExistingRegistry,
    ExistingRegistryArgs,
)
from keylatch.azure.base.mocks import SUBSCRIPTION_ID
from keylatch.testing import deploy
from tests.support.mocked_vault import ALICE, consume

THEIRS = f"/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/shared/providers"
REGISTRIES = "Microsoft.ContainerRegistry/registries"
REGISTRY = f"{THEIRS}/{REGISTRIES}/central"
CONFIG = {
    "azure-native:location": "eastus2",
    "platform:identities": {"web": {}, "builds": {}},
    "platform:registries": {"images": {"pullers": ["web"], "pushers": ["builds"]}},
}


def test_a_registry_opens_only_to_roles():
    stack = deploy(CONFIG)
    registry = stack.resource(kind="Registry")
    registry.assert_inputs(adminUserEnabled=False, anonymousPullEnabled=False, sku={"name": "Basic"})
    stack.assert_can("web", f"{REGISTRIES}/pull/read", registry)
    stack.assert_cannot("web", f"{REGISTRIES}/push/write", registry)
    stack.assert_can("builds", f"{REGISTRIES}/push/write", registry)


def test_it_has_a_guard_and_is_protected():
    stack = deploy(CONFIG | {"platform:protect": True, "azure-native:subscriptionId": SUBSCRIPTION_ID})
    holder = stack.resource(kind="Registry")
    holder.assert_waits_for(stack.resource(f"{holder.parent.name}/guard"))
    assert holder.protect


@pytest.mark.parametrize(("by_repository", "action"), [(False, "pull"), (True, "repositories/content")])
def test_an_existing_registry_gets_the_role_that_it_honours(by_repository, action):
    def program():
        registry = ExistingRegistry("central", ExistingRegistryArgs(id=REGISTRY))
        consume(registry.grant_pull(ALICE).carry(registry.login_server))

    stack = deploy(program, existing={REGISTRY: {"repositoryPermissions": by_repository}})
    stack.assert_can(ALICE.name, f"{REGISTRIES}/{action}/read", REGISTRY)
    stack.resource("consumer").assert_inputs(value="central.azurecr.io")
    stack.resource("consumer").assert_waits_for(*stack.gates)
