import pulumi
import pytest

from keylatch import azure
from keylatch.testing import deploy
from tests.support.edits import in_azure
from tests.support.mocked_vault import consume, make_group


def linked_zone(name="internal", **settings):
    group = make_group()
    network = azure.Network("net", resource_group=group, address_space=["10.1.0.0/16"])
    zone = azure.PrivateDnsZone(
        name, resource_group=group, zone_name="shop.internal", networks={"main": network.id}, **settings
    )
    consume(zone.id)


def test_a_zones_id_waits_for_its_links_and_it_keeps_the_tags_that_dns_can_store():
    stack = deploy(lambda: linked_zone(tags={"team": "shop", "cost centre": "7"}))
    stack.resource("consumer").assert_waits_for(stack.resource(kind="VirtualNetworkLink"))
    tags = stack.resource(kind="PrivateZone").inputs["tags"]
    assert tags == {"keylatch-stack": "platform/test", "team": "shop"}


def test_a_renamed_zone_keeps_its_resources():
    before = deploy(linked_zone)
    after = deploy(lambda: linked_zone("private", renamed_from="internal"), after=before)
    assert in_azure(after) == in_azure(before)


def test_an_existing_zone_needs_a_plain_id():
    with pytest.raises(pulumi.RunError, match="as plain text"):
        deploy(lambda: azure.ExistingDnsZone("hub", make_group().id))
