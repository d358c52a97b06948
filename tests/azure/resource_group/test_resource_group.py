import pulumi
import pytest

from keylatch.azure.base.mocks import SUBSCRIPTION_ID
from keylatch.azure.resource_group.component import ResourceGroup, ResourceGroupArgs
from keylatch.testing import deploy

ELSEWHERE = "e15e0000-0000-4000-8000-000000000000"


def deploy_group(opts=None, *, found=None, preview=False, **args):
    return deploy(
        lambda: ResourceGroup("main", ResourceGroupArgs(**args), opts), existing=found, preview=preview
    )


def test_a_group_is_made_behind_its_guard_in_the_location_as_arm_spells_it():
    stack = deploy_group(location="East US 2", tags={"owner": "platform"})
    group, guard = stack.resource(kind="ResourceGroup"), stack.resource(kind="Guard")
    group.assert_inputs(location="eastus2", resourceGroupName=None, tags={"owner": "platform"})
    group.assert_waits_for(guard)
    guard.assert_inputs(identifying={"location": "eastus2", "name": "", "subscription": SUBSCRIPTION_ID})


def test_protection_covers_the_group_and_not_its_guard():
    stack = deploy_group(pulumi.ResourceOptions(protect=True), location="eastus2")
    assert [each.kind for each in stack.resources() if each.protect] == ["ResourceGroup"]


@pytest.mark.parametrize("reference", ["shared", f"/subscriptions/{SUBSCRIPTION_ID}/resourcegroups/shared/"])
@pytest.mark.parametrize(("location", "used"), [(None, "westeurope"), ("North Europe", "northeurope")])
def test_an_existing_group_is_only_looked_up(reference, location, used):
    stack = deploy_group(existing=reference, location=location, found={"shared": {"location": "westeurope"}})
    assert stack.resources("azure-native:*") == []
    assert stack.component("main").outputs == {
        "id": f"/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/shared",
        "name": "shared",
        "location": used,
    }


@pytest.mark.parametrize(
    ("args", "sentence"),
    [
        ({}, "needs a `location`"),
        (
            {"existing": f"/subscriptions/{ELSEWHERE}/resourceGroups/shared"},
            f"subscriptionId` to {ELSEWHERE}",
        ),
    ],
)
def test_what_cannot_work_is_refused_at_preview(args, sentence):
    with pytest.raises(pulumi.RunError, match=sentence):
        deploy_group(preview=True, **args)
