"""What was encrypted with a key keeps that key, and its grant, for as long as the service needs them."""

import asyncio
from datetime import UTC, datetime, timedelta

import pulumi
import pytest

from keylatch.azure.vault import former_keys
from keylatch.azure.vault.stack_vaults import StackVaults
from keylatch.environment import deploy as deploy_environment
from keylatch.testing import deploy
from tests.support.edits import DBAS, after, consenting, declared, edited, only

SERVER = "postgres/orders"
THEIRS = "https://theirs.vault.azure.net/keys/data"


def server(key="app/old", authorization="rbac", **settings):
    return only("network") | {
        "identities": {"first": {}, "second": {}},
        "vaults": {
            "app": {"authorization": authorization, "keys": {"old": {}, "new": {}}},
            "other": {"keys": {"new": {}}},
        },
        "postgres": {
            "orders": {
                "subnet": "database",
                "administrators": {"dbas": DBAS},
                "encryptionKey": key,
                **settings,
            }
        },
    }


def grants(stack):
    made = (*stack.resources("RoleAssignment"), *stack.resources("AccessPolicy"))
    return {each.urn: each.inputs for each in made}


@pytest.fixture(scope="module")
def before():
    return deploy(server(identity="first"))


@pytest.fixture(scope="module")
def switched(before):
    return after(before, server("other/new", identity="second"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (server(authorization="accessPolicies"), server("other/new", "accessPolicies")),
        (server(), server(identity="first")),
        (server(THEIRS, identity="first"), server(identity="first")),
    ],
    ids=["a policy", "its own identity", "another team's vault"],
)
def test_the_old_grant_stays_as_it_is_until_the_time_is_up(monkeypatch, old, new):
    first = deploy(old)
    second = after(first, new)
    assert grants(first).items() <= grants(second).items()
    assert declared(after(second, new)) == declared(second)

    monkeypatch.setattr(former_keys, "_now", lambda: datetime.now(UTC) + timedelta(hours=2, minutes=2))
    assert declared(after(second, new)).keys() == declared(deploy(new)).keys()


def test_a_program_that_waits_for_an_output_keeps_the_old_grant_too(monkeypatch, before, switched):
    async def program():
        env = deploy_environment()
        await asyncio.wait_for(asyncio.shield(env.vaults["other"].id.future()), 30)

    monkeypatch.setattr(StackVaults, "pause_seconds", 0)
    assert grants(after(before, server("other/new", identity="second"), program=program)) == grants(switched)


def test_the_old_identity_stays_attached(switched):
    attached = switched.resource("orders", "Server").inputs["identity"]["userAssignedIdentities"]
    assert {*attached} == {switched.resource(f"{name}-").id for name in ("first", "second")}


def test_switching_back_holds_the_key_in_between(switched):
    back = after(switched, server(identity="first"))
    [record] = [each.name for each in back.as_state() if each.type == former_keys.FORMER_KEY]
    assert record.endswith("/new/second")


@pytest.mark.parametrize(
    ("path", "value", "harm"),
    [
        ("vaults/app/keys/old", None, "deletes the key"),
        ("vaults/app/keys/old/enabled", False, "disables the key"),
        ("vaults/app/keys/old/operations", ["sign"], "disables the key"),
        ("vaults/app", None, "deletes or replaces the vault"),
        ("identities/first", None, "deletes the identity first"),
    ],
)
def test_taking_the_old_key_away_is_refused_with_the_time(before, switched, path, value, harm):
    config = consenting(edited(server("other/new", identity="second"), path, value), "vaults/app")
    with pytest.raises(pulumi.RunError, match=f"{harm}. Switch to another key or identity first"):
        after(before, config, preview=True)
    with pytest.raises(pulumi.RunError, match=rf"{harm}. You can do that from \d{{4}}-.* UTC"):
        after(switched, config, preview=True)


@pytest.mark.parametrize(
    ("path", "settings", "harm"),
    [
        (
            "vaults/app",
            {"name": "kv-2", "allowReplace": True, "keys": {"old": {}, "new": {}}},
            "replaces the vault",
        ),
        ("vaults/app/keys/old", {"name": "other", "allowReplace": True}, "deletes the key"),
        ("identities/first", {"name": "other"}, "replaces the identity first"),
    ],
)
def test_replacing_what_a_server_uses_is_a_switch_that_keeps_nothing(before, path, settings, harm):
    with pytest.raises(pulumi.RunError, match=harm):
        after(before, edited(server(identity="first"), path, settings), preview=True)


def test_a_server_that_goes_holds_nothing(switched):
    config = edited(edited(server(), "postgres", None), "vaults/app", None)
    assert grants(after(switched, consenting(config, SERVER, "vaults/app"))) == {}


@pytest.mark.parametrize(
    ("section", "entry"),
    [("storageAccounts", {}), ("containerGroups", {"containers": {"hello": {"image": "nginx"}}})],
)
def test_a_key_is_disabled_only_once_its_user_has_moved(section, entry):
    def using(key, **old):
        vaults = {"app": {"keys": {"old": old, "new": {}}}}
        return only() | {"vaults": vaults, section: {"user": entry | {"encryptionKey": key}}}

    first = deploy(using("app/old"))
    with pytest.raises(pulumi.RunError, match="needs the key app/old until it has moved"):
        after(first, using("app/new", enabled=False), preview=True)
    disabled = after(after(first, using("app/new")), using("app/new", enabled=False))
    disabled.resource("app/keys/old").assert_inputs(enabled=False)


def test_an_identity_with_another_name_and_its_grant_are_made_before_the_old_ones_go():
    config = only("vaults") | {
        "identities": {"first": {"name": "one"}},
        "storageAccounts": {"records": {"encryptionKey": "app/data", "identity": "first"}},
    }
    first = deploy(config)
    asked = {}

    def program():
        from keylatch import environment

        def note(args):
            asked[args.name] = args.opts.delete_before_replace

        pulumi.runtime.register_stack_transformation(note)
        environment.deploy()

    after(first, edited(config, "identities/first/name", "two"), program=program)
    assert (asked["first-"], asked["app/keys/data/encryption-user/first"]) == (False, False)
