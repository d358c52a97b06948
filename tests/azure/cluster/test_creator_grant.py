from keylatch.azure.cluster.rules import CLUSTER_ADMIN
from keylatch.azure.cluster.wire import CLUSTER_CREATOR_GRANT, ClusterCreatorGrantInputs
from keylatch.provider.values import Change
from tests.support.clusters import put_cluster


def test_the_creator_is_an_admin_until_admins_are_listed(make_plugin):
    plugin = make_plugin()
    cluster_id = put_cluster(plugin.azure)["id"]
    handler = plugin.handler(CLUSTER_CREATOR_GRANT)
    wanted, unwanted = (ClusterCreatorGrantInputs(cluster_id=cluster_id, wanted=on) for on in (True, False))

    def holders():
        listed = plugin.azure.world.of_type("Microsoft.Authorization/roleAssignments", cluster_id)
        return [each.properties["principalId"] for each in listed]

    granted = handler.create(wanted)
    assert holders() == [handler.azure.sign_in.caller().object_id]
    assert handler.drift(wanted, granted) is None

    assert handler.replacements(Change(wanted.to_wire(), unwanted.to_wire())) == ["wanted"]
    revoked = handler.create(unwanted)
    assert holders() == [granted.principal_id]
    handler.delete(wanted, granted)
    assert holders() == []
    assert handler.drift(unwanted, revoked) is None
    assert handler.drift(wanted, granted) == "the creator's role was removed"


def test_a_creator_who_is_listed_makes_way_for_the_declared_role(make_plugin):
    plugin = make_plugin()
    cluster_id = put_cluster(plugin.azure)["id"]
    handler = plugin.handler(CLUSTER_CREATOR_GRANT)
    wanted = ClusterCreatorGrantInputs(cluster_id=cluster_id, wanted=True)
    granted = handler.create(wanted)

    handler.create(
        ClusterCreatorGrantInputs(cluster_id=cluster_id, wanted=False, admins=[granted.principal_id])
    )
    assert plugin.azure.world.of_type("Microsoft.Authorization/roleAssignments", cluster_id) == []
    plugin.azure.grant(granted.principal_id, CLUSTER_ADMIN.title, cluster_id)
    handler.delete(wanted, granted)

    assert handler.drift(wanted, granted) is None


def test_a_listed_admin_who_becomes_the_creator_is_granted_once_the_listed_role_has_gone(make_plugin):
    plugin = make_plugin()
    cluster_id = put_cluster(plugin.azure)["id"]
    handler = plugin.handler(CLUSTER_CREATOR_GRANT)
    wanted, unwanted = (ClusterCreatorGrantInputs(cluster_id=cluster_id, wanted=on) for on in (True, False))
    idle = handler.create(unwanted)
    handler.delete(unwanted, idle)
    assert plugin.azure.world.of_type("Microsoft.Authorization/roleAssignments", cluster_id) == []
    plugin.azure.grant(handler.azure.sign_in.caller().object_id, CLUSTER_ADMIN.title, cluster_id)
    (listed,) = plugin.azure.world.of_type("Microsoft.Authorization/roleAssignments", cluster_id)

    assert handler.replacements(Change(unwanted.to_wire(), wanted.to_wire())) == ["wanted"]
    granted = handler.create(wanted)
    plugin.azure.arm("DELETE", listed.id)
    assert handler.drift(wanted, granted) == "the creator's role was removed"
    handler.delete(unwanted, idle)

    assert handler.drift(wanted, granted) is None
