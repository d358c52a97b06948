"""A vault's new grants come ahead of its switch between roles and access policies, where they can."""

import pytest

from keylatch.testing import deploy
from tests.support.edits import EVERY_SORT, after, consenting, declared, edited, only

MODES = ("rbac", "accessPolicies")


def using(authorization):
    config = edited(EVERY_SORT, "vaults/app/authorization", authorization)
    config = edited(config, "vaults/app/exclusiveAccess", True)
    return edited(config, "clusters/main/nodeIdentity", "addOn")


@pytest.mark.parametrize(("old", "new"), [MODES, MODES[::-1]])
def test_all_but_a_clusters_own_identity_are_granted_ahead(old, new):
    switched = after(using(old), using(new))

    order, vault = switched.resources(), switched.resource("app", "Vault")
    grants = switched.resources("RoleAssignment" if new == "rbac" else "AccessPolicy", "app/*")
    late = [each for each in grants if order.index(each) > order.index(vault)]
    assert {each.name.rpartition("/")[2] for each in late} == {"addOn"}
    assert len(grants) > len(late) + 1
    for each in late:
        each.assert_waits_for(vault)
    assert declared(after(switched, using(new))) == declared(switched)


def test_what_uses_a_new_grant_waits_for_the_switch():
    before = only("vaults", "containerGroups")
    before = edited(before, "containerGroups/worker/encryptionKey", None)
    switched = after(before, edited(before, "vaults/policies/authorization", "rbac"))
    switched.resource("worker-").assert_waits_for(switched.resource("policies", "Vault"))


def test_a_key_whose_entry_changes_case_keeps_its_role_assignment():
    def wrapping(entry):
        return only() | {
            "vaults": {"app": {"keys": {entry: {}}}},
            "identities": {"web": {"wraps": [f"app/{entry}"]}},
        }

    first = deploy(wrapping("Data"))
    second = after(first, consenting(wrapping("data"), "vaults/app/keys/Data"))
    [old], [new] = (each.resources("RoleAssignment") for each in (first, second))
    assert (new.urn, new.inputs) == (old.urn, old.inputs)
