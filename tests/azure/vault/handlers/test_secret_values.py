"""A secret's value changes only with its `revision` or its configured value, by either route."""

import pytest

from keylatch.azure.vault.wire import VAULT_CERTIFICATE, VAULT_KEY, VAULT_SECRET
from tests.support.declared import DISABLED, GENERATED, KEY, SELF_SIGNED, Shop, next_second

LONGER = {"generate": {"length": 64}}
# The settings, and the tag that release 0.1.0 wrote for them.
RELEASED = [
    (GENERATED, "ade031c8e1f25e93"),
    ({"generate": {"length": 48, "characters": "hex"}, "revision": "2"}, "85440b44bfb691ab"),
]


@pytest.fixture
def shop(make_plugin):
    return Shop(make_plugin())


@pytest.fixture(params=["Enabled", "Disabled"], ids=["at the host", "through ARM"])
def take_route(request, shop):
    return lambda: shop.plugin.vault(publicNetworkAccess=request.param)


def values(shop):
    shop.plugin.vault()
    return [shop.sdk.secrets.get_secret("thing", version).value for version in shop.versions(VAULT_SECRET)]


@pytest.mark.parametrize("adopt", [False, True])
def test_going_from_config_to_generate_and_back_keeps_the_value(shop, take_route, adopt):
    take_route()
    thing = shop.declare(VAULT_SECRET, {"value": "vendor"})
    first = thing.state.version
    for edit in (GENERATED | {"adopt": adopt}, LONGER, {"value": "vendor"}):
        assert thing.previewed_version(edit) == thing.update(edit) == first
        assert thing.drift() is None
    thing.update(GENERATED)
    assert thing.previewed_version({"value": "other"}) is None
    thing.update({"value": "other"})
    assert sorted(values(shop)) == ["other", "vendor"]


def test_a_disabled_secret_goes_to_generate_and_back_without_a_version(shop):
    thing = shop.declare(VAULT_SECRET, {"value": "vendor"} | DISABLED)
    first = thing.state.version
    assert thing.update(GENERATED | DISABLED) == thing.update({"value": "vendor"} | DISABLED) == first


def test_a_configured_value_is_written_again_once_a_revision_has_replaced_it(shop, take_route):
    take_route()
    thing = shop.declare(VAULT_SECRET, {"value": "vendor"})
    thing.update(GENERATED)
    thing.update(GENERATED | {"revision": "2"})
    assert thing.previewed_version({"value": "vendor", "revision": "2"}) is None
    thing.update({"value": "vendor", "revision": "2"})
    assert values(shop).count("vendor") == 2


def test_a_new_recipe_applies_from_the_next_revision_and_the_preview_says_so(shop, take_route):
    take_route()
    thing = shop.declare(VAULT_SECRET, GENERATED)
    first = thing.state.version
    assert thing.previewed_version(LONGER) == thing.update(LONGER) == first
    [warning] = shop.plugin.warnings
    assert "keeps its value. These `generate` settings apply from its next `revision`" in warning
    assert thing.update(GENERATED) == first
    thing.update(LONGER | {"revision": "2"})
    assert sorted(map(len, values(shop))) == [32, 64]


def test_a_run_that_follows_a_crash_writes_no_second_value(shop, take_route):
    take_route()
    lost = shop.declare(VAULT_SECRET, GENERATED)
    thing = shop.declare(VAULT_SECRET, LONGER)
    assert thing.state.version == lost.state.version
    recorded = thing.inputs, thing.state
    next_second()
    second = thing.update(LONGER | {"revision": "2"})
    for edit in (GENERATED | {"revision": "2"}, LONGER | {"tags": {"undone": "yes"}}):
        thing.inputs, thing.state = recorded
        assert thing.update(edit) == second != lost.state.version


def test_a_recovered_secret_keeps_its_value_unless_its_revision_changed(shop):
    shop.declare(VAULT_SECRET, {"value": "vendor"}).delete()
    again = shop.declare(VAULT_SECRET, LONGER)
    assert values(shop) == ["vendor"]
    again.delete()
    shop.declare(VAULT_SECRET, LONGER | {"revision": "2"})
    assert len(shop.sdk.value("thing")) == 64


def test_adopting_keeps_the_value_of_another_stacks_revision(shop, take_route):
    take_route()
    theirs = shop.declare(VAULT_SECRET, LONGER | {"revision": "7"}, stack="prod")
    assert shop.declare(VAULT_SECRET, GENERATED | {"adopt": True}).state.version == theirs.state.version


@pytest.mark.parametrize(("settings", "recipe"), RELEASED)
@pytest.mark.parametrize("has_state", [True, False])
def test_the_released_tag_makes_no_version_and_hides_no_revision(
    shop, take_route, settings, recipe, has_state
):
    thing = shop.declare(VAULT_SECRET, settings)
    first, tags = thing.state.version, shop.latest(VAULT_SECRET).tags

    def as_released_then(edit):
        shop.plugin.vault()
        shop.set_by_hand(VAULT_SECRET, first, tags=tags | {"keylatch-recipe": recipe})
        take_route()
        if has_state:
            assert thing.drift() is None
        return thing.update(edit) if has_state else shop.declare(VAULT_SECRET, edit).state.version

    assert as_released_then(settings) == as_released_then(settings | LONGER) == first
    assert as_released_then(settings | {"revision": "3"}) != first


@pytest.mark.parametrize(
    ("kind", "settings", "edit", "said"),
    [
        (VAULT_KEY, KEY, {"curve": "P-384"}, "makes a new version of the key thing, because of its `curve`"),
        (
            VAULT_SECRET,
            GENERATED,
            {"revision": "2"},
            "makes a new version of the secret thing, because of its `revision`",
        ),
        (VAULT_SECRET, {"value": "one"}, {"value": "s3cret"}, "may make a new version of the secret thing"),
        (
            VAULT_CERTIFICATE,
            SELF_SIGNED,
            {"self_signed": SELF_SIGNED["self_signed"] | {"auto_renew": False}},
            "makes a new version of the certificate thing, because of its settings",
        ),
    ],
)
def test_the_preview_names_each_edit_that_makes_a_version(shop, kind, settings, edit, said):
    thing = shop.declare(kind, settings)
    first = thing.state.version
    assert thing.previewed_version(settings | {"tags": {"team": "shop"}}) == first
    assert thing.previewed_version(settings | edit) is None
    [warning] = shop.plugin.warnings
    assert said in warning
    assert "s3cret" not in warning
    assert thing.update(settings | edit) != first
