import pulumi
import pytest

from keylatch.azure import (
    ExistingLogWorkspace,
    LogWorkspace,
    LogWorkspaceArgs,
)
from keylatch.azure.base.mocks import SUBSCRIPTION_ID
from keylatch.testing import deploy
from tests.support.mocked_vault import consume, make_group

THEIRS = f"/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/shared/providers"
WORKSPACE = f"{THEIRS}/Microsoft.OperationalInsights/workspaces/central"
CONFIG = {
    "azure-native:location": "eastus2",
    "platform:logWorkspaces": {"logs": {"retentionDays": 90}},
}


def test_it_has_a_guard_and_is_protected():
    stack = deploy(CONFIG | {"platform:protect": True, "azure-native:subscriptionId": SUBSCRIPTION_ID})
    holder = stack.resource(kind="Workspace")
    holder.assert_waits_for(stack.resource(f"{holder.parent.name}/guard"))
    assert holder.protect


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
