"""`keylatch:prove`: a grant is proved with a disk encryption set, which is never left behind."""

import dataclasses
import time

import pytest

from keylatch.azure.access.wire import ACCESS_POLICY_GATE, ROLE_GATE, WrapProof
from keylatch.azure.roles import WRAP_KEY
from keylatch.core.errors import Failure
from keylatch.provider.waiting import Interrupted
from keylatch_sandbox.azure.messages import CloudError
from keylatch_sandbox.azure.services import disk_encryption_sets
from tests.support.container_groups import KeyAndIdentity, canaries
from tests.support.plugin import Plugin

SETS = disk_encryption_sets.DISK_ENCRYPTION_SETS


def about(key, **more):
    proof = WrapProof(identity_id=key.identity_id, key_id=key.key_id)
    return {
        "principal_id": key.principal_id,
        "principal_name": "worker",
        "external": False,
        "proof": proof,
    } | more


def role_gate(key, **more):
    return ROLE_GATE.inputs(
        **about(key, **more),
        scope=key.key_id,
        role=WRAP_KEY.role.title,
        actions=[],
        data_actions=list(WRAP_KEY.data_actions),
    )


def attempts(plugin):
    return [each.status for each in plugin.azure.requests if each.method == "PUT" and SETS in each.path]


def change_rule(plugin, monkeypatch, **hooks):
    world = plugin.azure.world
    monkeypatch.setitem(world._rules, SETS.lower(), dataclasses.replace(world.rule(SETS), **hooks))


def test_a_role_that_the_vault_honours_late_is_waited_for_and_nothing_is_left(make_plugin):
    plugin = make_plugin(vault_role=2)
    key = KeyAndIdentity(plugin.azure)
    assignment = key.grant_role()

    state = plugin.handler(ROLE_GATE, prove=True, window=1.2, settle=600).create(role_gate(key))

    assert time.time() >= plugin.azure.ready_at(assignment)
    assert (state.evidence, canaries(plugin.azure), plugin.warnings) == ("proved", [], [])


def test_an_access_policy_is_proved_too(make_plugin):
    plugin = make_plugin(policy=1)
    key = KeyAndIdentity(plugin.azure, enableRbacAuthorization=False)
    key.grant_policy()
    inputs = ACCESS_POLICY_GATE.inputs(**about(key), scope=key.vault_id, permissions=["keys/unwrapKey"])

    assert plugin.handler(ACCESS_POLICY_GATE, prove=True).create(inputs).evidence == "proved"
    assert attempts(plugin)[-1] == 202


def test_two_stacks_of_one_name_in_one_group_have_a_canary_each(make_plugin):
    plugin = make_plugin()
    key = KeyAndIdentity(plugin.azure)
    for name in ("mine", "theirs"):
        key.identity_id = f"{key.identity_id.rpartition('/')[0]}/{name}"
        identity = plugin.azure.arm("PUT", key.identity_id, {"location": "eastus2"})
        key.principal_id = identity["properties"]["principalId"]
        key.grant_role()
        plugin.handler(ROLE_GATE, prove=True).create(role_gate(key))

    assert len({each.path for each in plugin.azure.requests if "keylatch-canary-" in each.path}) == 2


def test_without_the_setting_nothing_is_created(make_plugin):
    plugin = make_plugin(vault_role=600)
    key = KeyAndIdentity(plugin.azure)
    key.grant_role()
    assert plugin.handler(ROLE_GATE).create(role_gate(key)).evidence == "evaluated"
    assert attempts(plugin) == []


@pytest.mark.parametrize("refused", ["at once", "in the operation"])
def test_a_role_that_never_works_fails_and_leaves_nothing(make_plugin, monkeypatch, refused):
    plugin = make_plugin(vault_role=600)
    key = KeyAndIdentity(plugin.azure)
    key.grant_role()
    if refused == "in the operation":
        change_rule(plugin, monkeypatch, finish=disk_encryption_sets.check_key_access)
        monkeypatch.setattr(disk_encryption_sets, "check_key_access", lambda *_: None)

    with pytest.raises(Failure, match=r"cannot use the key as this identity yet \(KeyVaultAccessForbidden\)"):
        plugin.handler(ROLE_GATE, prove=True, timeout=0).create(role_gate(key))

    assert (attempts(plugin), canaries(plugin.azure)) == ([400 if refused == "at once" else 202], [])


def test_an_interruption_while_the_canary_is_being_made_leaves_nothing(make_plugin, monkeypatch):
    plugin = make_plugin(operation=0.3)
    key = KeyAndIdentity(plugin.azure)
    key.grant_role()
    gate = plugin.handler(ROLE_GATE, prove=True, window=0.01)
    change_rule(plugin, monkeypatch, write=lambda *_: gate.operation.waiter.interrupt("cancelled"))

    with pytest.raises(Interrupted):
        gate.create(role_gate(key))

    assert (attempts(plugin), canaries(plugin.azure)) == ([202], [])


def test_a_lost_answer_leaves_nothing(make_plugin):
    plugin = make_plugin(operation=0.3)
    key = KeyAndIdentity(plugin.azure)
    key.grant_role()
    plugin.azure.inject("drop-after", method="PUT", path="diskEncryptionSets")
    assert plugin.handler(ROLE_GATE, prove=True).create(role_gate(key)).evidence == "proved"
    assert canaries(plugin.azure) == []


def falls_back(plugin, key, cause):
    state = plugin.handler(ROLE_GATE, prove=True).create(role_gate(key))
    (warning,) = plugin.warnings
    assert (state.evidence, cause in state.detail, cause in warning) == ("evaluated", True, True)
    assert canaries(plugin.azure) == []


def test_a_caller_who_may_not_make_a_canary_is_told_and_falls_back(make_sandbox, monkeypatch):
    plugin = Plugin(make_sandbox().azure, monkeypatch, "previewer")
    key = KeyAndIdentity(plugin.azure)
    key.grant_role()
    falls_back(plugin, key, "AuthorizationFailed")


def test_a_policy_that_forbids_the_canary_falls_back(make_plugin, monkeypatch):
    def forbid(*_):
        raise CloudError(403, "RequestDisallowedByPolicy", "The resource type is not allowed.")

    plugin = make_plugin()
    key = KeyAndIdentity(plugin.azure)
    key.grant_role()
    change_rule(plugin, monkeypatch, write=forbid)
    falls_back(plugin, key, "RequestDisallowedByPolicy")


def test_a_firewall_that_would_refuse_any_canary_falls_back(make_plugin):
    plugin = make_plugin()
    key = KeyAndIdentity(plugin.azure, networkAcls={"defaultAction": "Deny", "bypass": "None"})
    key.grant_role()
    falls_back(plugin, key, "shuts trusted services out")


def test_an_owners_missing_grant_is_asked_for_before_the_wait(make_plugin):
    plugin = make_plugin()
    key = KeyAndIdentity(plugin.azure)
    with pytest.raises(Failure):
        plugin.handler(ROLE_GATE, timeout=0).create(role_gate(key, external=True))
    (warning,) = plugin.warnings
    assert f"az role assignment create --assignee-object-id {key.principal_id}" in warning
