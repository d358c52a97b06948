import pulumi
import pytest

from keylatch.azure.identity.component import ExistingIdentity
from keylatch.testing import UNKNOWN, deploy
from tests.support.mocked_vault import ALICE, consume, make_group, make_identity

THEIRS = "/subscriptions/S/resourceGroups/R/providers/Microsoft.ManagedIdentity/userAssignedIdentities/ci"


def identity(**args):
    def program():
        web = make_identity(make_group(), **args)
        consume({"name": web.principal.name, "principal": web.principal.object_id, "client": web.client_id})

    return program


def test_an_identity_is_made_in_its_group():
    stack = deploy(identity(tags={"owner": "shop"}))
    made, group = stack.resource(kind="UserAssignedIdentity"), stack.resource(kind="ResourceGroup")
    made.assert_inputs(resourceGroupName=group.outputs["name"], location="eastus2", tags={"owner": "shop"})
    made.assert_waits_for(group)
    stack.resource("consumer").assert_waits_for(made)
    stack.resource("consumer").assert_inputs(
        value={"name": "web", "principal": made.outputs["principalId"], "client": made.outputs["clientId"]}
    )


def test_a_first_preview_knows_its_name_alone_and_asks_for_nothing():
    stack = deploy(identity(known_as="shop-web"), preview=True)
    stack.resource("consumer").assert_inputs(
        value={"name": "shop-web", "principal": UNKNOWN, "client": UNKNOWN}
    )
    assert [call.token for call in stack.calls] == ["azure-native:authorization:getClientConfig"]


def test_retagging_keeps_its_ids_known_so_that_no_grant_previews_as_replaced():
    before = deploy(identity())
    preview = deploy(identity(tags={"new": "tag"}), preview=True, after=before)
    assert "principalId" not in preview.resource(kind="UserAssignedIdentity").outputs
    assert preview.resource("consumer").inputs == before.resource("consumer").inputs


def test_an_apply_on_its_ids_is_given_text():
    stack = deploy(
        lambda: pulumi.export(
            "kind", make_identity(make_group()).client_id.apply(lambda id_: type(id_).__name__)
        )
    )
    stack.assert_outputs(kind="str")


def test_an_existing_identity_is_known_at_preview_by_its_object_id():
    def program():
        principal = ExistingIdentity("ci", THEIRS).principal
        pulumi.export("principal", [principal.name, principal.object_id, principal.type])

    stack = deploy(program, existing={THEIRS: {"principalId": ALICE.object_id.upper()}}, preview=True)
    stack.assert_outputs(principal=[ALICE.object_id, ALICE.object_id, "ServicePrincipal"])
    assert stack.resources("azure-native:*") == []


def test_an_identity_that_is_not_there_is_refused_without_a_traceback():
    with pytest.raises(pulumi.RunError, match="ci was not found"):
        deploy(lambda: ExistingIdentity("ci", THEIRS), existing={THEIRS: None})
