import pulumi
import pytest

from keylatch.azure import (
    ExistingLogWorkspace,
    ExistingRegistry,
    ExistingRegistryArgs,
    LogWorkspace,
    LogWorkspaceArgs,
)
from keylatch.azure.base.mocks import SUBSCRIPTION_ID
from keylatch.testing import deploy
from tests.support.mocked_vault import ALICE, consume, make_group

THEIRS = f"/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/shared/providers"
REGISTRIES = "Microsoft.ContainerRegistry/registries"
REGISTRY = f"{THEIRS}/{REGISTRIES}/central"
WORKSPACE = f"{THEIRS}/Microsoft.OperationalInsights/workspaces/central"
CONFIG = {
    "azure-native:location": "eastus2",
    "platform:identities": {"web": {}, "builds": {}},
    "platform:registries": {"images": {"pullers": ["web"], "pushers": ["builds"]}},
    "platform:logWorkspaces": {"logs": {"retentionDays": 90}},
}


def test_a_registry_opens_only_to_roles():
    stack = deploy(CONFIG)
    registry = stack.resource(kind="Registry")
    registry.assert_inputs(adminUserEnabled=False, anonymousPullEnabled=False, sku={"name": "Basic"})
    stack.assert_can("web", f"{REGISTRIES}/pull/read", registry)
    stack.assert_cannot("web", f"{REGISTRIES}/push/write", registry)
    stack.assert_can("builds", f"{REGISTRIES}/push/write", registry)


@pytest.mark.parametrize("kind", ["Registry", "Workspace"])
def test_what_holds_data_stands_behind_a_guard_and_is_protected(kind):
    stack = deploy(CONFIG | {"platform:protect": True, "azure-native:subscriptionId": SUBSCRIPTION_ID})
    holder = stack.resource(kind=kind)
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


def test_a_workspaces_key_is_fetched_only_when_used_and_stays_secret():
    unused = deploy(CONFIG)
    unused.resource(kind="Workspace").assert_inputs(retentionInDays=90, workspaceCapping={"dailyQuotaGb": -1})
    assert unused.resources("WorkspaceKey") == []

    stack = deploy(
        lambda: consume(LogWorkspace("logs", LogWorkspaceArgs(resource_group=make_group())).shared_key)
    )
    stack.assert_kept_secret(stack.resource(kind="WorkspaceKey").outputs["value"])


def test_a_workspace_that_would_drop_logs_sent_by_key_is_refused():
    with pytest.raises(pulumi.RunError, match="local authentication turned off"):
        deploy(
            lambda: consume(ExistingLogWorkspace("central", WORKSPACE).shared_key),
            existing={WORKSPACE: {"acceptsKeys": False}},
        )
