"""Who may do everything in a cluster: the listed admins, or else its creator.

Builds, in this order: each admin's user role, the creator's grant, and each admin's admin role.
"""

from collections.abc import Sequence

import pulumi

from keylatch.azure.access.grants import RoleGrant
from keylatch.azure.access.principal import Grantee, Principal, principal_of
from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.cluster.rules import CLUSTER_ADMIN, CLUSTER_USER
from keylatch.azure.cluster.wire import CLUSTER_CREATOR_GRANT
from keylatch.core.component import Component
from keylatch.core.resources import PluginResource, unprotected


def admit_admins(owner: Component, cluster_id: pulumi.Output[str], listed: Sequence[Grantee] | None) -> None:
    name, admins = owner.pulumi_resource_name, _distinct(owner, listed or ())
    # These come first, so that Azure refuses a wrong id or type before the creator gives up anything.
    users = [RoleGrant(owner, name, cluster_id, admin, CLUSTER_USER).assignment for admin in admins]
    options = unprotected(owner.child_options(*filter(None, users), provider=azure_plugin(owner)))
    deployed = owner.deployed_child(f"{name}/creator-admin", CLUSTER_CREATOR_GRANT.token)
    if deployed and not deployed.inputs["wanted"] and "admins" not in deployed.inputs:
        # Release 0.1.0 stored no list, and has already ended the creator's role.
        options = options.merge(pulumi.ResourceOptions(ignore_changes=["admins"]))
    inputs = {
        "cluster_id": cluster_id,
        "wanted": listed is None,
        "admins": None if listed is None else [admin.object_id for admin in admins],
    }
    creator = PluginResource(CLUSTER_CREATOR_GRANT, f"{name}/creator-admin", inputs, options)
    for admin in admins:
        RoleGrant(owner, name, cluster_id, admin, CLUSTER_ADMIN, after=[creator])


def _distinct(owner: Component, listed: Sequence[Grantee]) -> list[Principal]:
    by_name: dict[str, Principal] = {}
    for admin in map(principal_of, listed):
        if by_name.get(admin.name, admin).object_id != admin.object_id:
            raise owner.refusal(
                f"Two `admins` of the cluster {owner.entry} are named {admin.name}. "
                "Give one of them another name. An id gets a name as `Principal(name, id)`."
            )
        by_name[admin.name] = admin
    return list(by_name.values())
