"""`enabled: false` reaches every version, and `enabled: true` gives back exactly what it took."""

import pytest
from azure.core.exceptions import HttpResponseError

from keylatch.azure.vault.wire import VAULT_CERTIFICATE, VAULT_KEY, VAULT_SECRET
from tests.support.declared import DISABLED, GENERATED, KEY, SELF_SIGNED, Shop, next_second

EVERY_KIND = pytest.mark.parametrize(
    ("kind", "settings"),
    [(VAULT_KEY, KEY), (VAULT_SECRET, GENERATED), (VAULT_CERTIFICATE, SELF_SIGNED)],
    ids=["key", "secret", "certificate"],
)
SECOND, THIRD = {"revision": "2"}, {"revision": "3"}


@pytest.fixture
def shop(make_plugin):
    return Shop(make_plugin())


@EVERY_KIND
def test_every_version_is_disabled_and_all_come_back_but_one_disabled_by_hand(shop, kind, settings):
    full = settings | {"tags": {f"tag{number}": "x" for number in range(12)}}
    thing = shop.declare(kind, full)
    leaked, older = thing.state.version, thing.update(full | SECOND)
    next_second()
    newest = thing.update(full | THIRD)
    shop.set_by_hand(kind, leaked, enabled=False)

    thing.update(full | THIRD | DISABLED)
    assert (shop.enabled(kind), thing.drift()) == (set(), None)

    shop.set_by_hand(kind, older, enabled=True)
    assert thing.drift() == f"versions that are enabled: {older}"
    thing.update(full | THIRD | DISABLED)
    assert shop.enabled(kind) == set()

    assert thing.previewed_version(full | THIRD) == thing.update(full | THIRD) == newest
    assert (shop.enabled(kind), thing.drift()) == ({older, newest}, None)
    previewed, left = shop.plugin.warnings
    assert "enables every version" in previewed
    assert left.endswith(f"stay disabled: {leaked}.")

    shop.set_by_hand(kind, older, enabled=False)
    thing.update(full | THIRD | DISABLED)
    thing.update(full | THIRD)
    assert shop.enabled(kind) == {newest}


def test_a_certificates_private_key_is_out_of_reach_in_every_version(shop):
    thing = shop.declare(VAULT_CERTIFICATE, SELF_SIGNED)
    for version in (thing.state.version, thing.update(SELF_SIGNED | SECOND | DISABLED)):
        for get in (shop.sdk.secrets.get_secret, shop.sdk.keys.get_key):
            with pytest.raises(HttpResponseError, match="not allowed on a disabled"):
                get("thing", version)


def test_rotated_versions_are_disabled_and_no_rotation_follows_until_the_key_is_enabled(shop):
    def rotates():
        actions = shop.sdk.keys.get_key_rotation_policy("thing").lifetime_actions
        return "rotate" in [each.action.lower() for each in actions]

    rotating = KEY | {"rotation": {"after_days": 30}}
    thing = shop.declare(VAULT_KEY, rotating)
    next_second()
    rotated = {shop.sdk.keys.rotate_key("thing").properties.version for _ in range(2)}
    thing.update(rotating | DISABLED)
    assert (shop.enabled(VAULT_KEY), rotates(), thing.drift()) == (set(), False, None)
    thing.update(rotating)
    assert (shop.enabled(VAULT_KEY), rotates()) == ({thing.state.version, *rotated}, True)


def test_the_stacks_own_version_stays_disabled_once_it_was_rotated_away_and_disabled_by_hand(shop):
    thing = shop.declare(VAULT_KEY, KEY)
    next_second()
    rotated = shop.sdk.keys.rotate_key("thing").properties.version
    shop.set_by_hand(VAULT_KEY, thing.state.version, enabled=False)
    assert thing.drift() is None
    thing.update(KEY | DISABLED)
    thing.update(KEY)
    assert shop.enabled(VAULT_KEY) == {rotated}


def test_a_version_disabled_by_hand_stays_so_when_a_revision_follows_it(shop):
    thing = shop.declare(VAULT_SECRET, GENERATED)
    shop.set_by_hand(VAULT_SECRET, thing.state.version, enabled=False)
    thing.update(GENERATED | DISABLED)
    assert {thing.update(GENERATED | SECOND)} == shop.enabled(VAULT_SECRET)


def test_what_was_disabled_comes_back_without_the_state_that_disabled_it(shop):
    thing = shop.declare(VAULT_KEY, KEY | DISABLED)
    next_second()
    versions = {thing.state.version, thing.update(KEY | SECOND | DISABLED)}
    renamed = shop.declare(VAULT_KEY, KEY | SECOND | DISABLED, name="renamed")
    thing.delete()
    renamed.delete()
    shop.declare(VAULT_KEY, KEY | SECOND)
    assert shop.enabled(VAULT_KEY) == versions


def test_a_refresh_finds_what_a_run_that_crashed_had_disabled(shop):
    thing = shop.declare(VAULT_KEY, KEY)
    first, second = thing.state.version, thing.update(KEY | SECOND)
    recorded = thing.inputs, thing.state
    thing.update(KEY | SECOND | DISABLED)
    thing.inputs, thing.state = recorded
    shop.set_by_hand(VAULT_KEY, second, enabled=True)
    assert thing.drift() == f"versions that are still disabled: {first}"
    thing.update(KEY | SECOND)
    assert shop.enabled(VAULT_KEY) == {first, second}


def test_a_key_that_the_first_release_disabled_is_put_right_and_comes_back_whole(shop):
    thing = shop.declare(VAULT_KEY, KEY)
    first, pinned = thing.state.version, thing.update(KEY | SECOND)
    next_second()
    rotated = shop.sdk.keys.rotate_key("thing").properties.version
    for version in (pinned, rotated):
        shop.set_by_hand(VAULT_KEY, version, enabled=False)
    thing.inputs = thing.parse(KEY | SECOND | {"enabled": False})

    assert thing.drift() == f"versions that are enabled: {first}"
    thing.update(KEY | SECOND | DISABLED)
    assert shop.enabled(VAULT_KEY) == set()
    thing.update(KEY | SECOND)
    assert shop.enabled(VAULT_KEY) == {first, pinned, rotated}


def test_a_version_with_no_room_for_the_mark_is_disabled_all_the_same(shop):
    shop.sdk.secrets.set_secret("thing", "old", tags={f"tag{number}": "x" for number in range(15)})
    next_second()
    shop.sdk.secrets.set_secret("thing", "new")
    shop.declare(VAULT_SECRET, GENERATED | DISABLED | {"adopt": True})
    assert shop.enabled(VAULT_SECRET) == set()
    assert "no room for another tag" in shop.plugin.warnings[0]
