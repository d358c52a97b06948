"""A rotating key outlives its `expires`, which dates only the version that the stack made."""

from datetime import UTC, datetime, timedelta

import pytest

from keylatch.azure.vault.wire import VAULT_KEY
from tests.support.declared import KEY, Shop, next_second

PAST = datetime(2020, 1, 1, tzinfo=UTC)
ROTATING = KEY | {"rotation": {"before_expiry_days": 30, "expires_after_days": 90}}


@pytest.fixture
def shop(make_plugin):
    return Shop(make_plugin())


def days_left(shop):
    return round((shop.latest(VAULT_KEY).expires_on - datetime.now(UTC)) / timedelta(days=1))


@pytest.mark.parametrize("access", ["Enabled", "Disabled"], ids=["at the host", "through ARM"])
def test_a_key_made_after_the_date_is_not_born_expired(shop, access):
    shop.plugin.vault(publicNetworkAccess=access)
    thing = shop.declare(VAULT_KEY, ROTATING | {"expires": PAST})
    shop.plugin.vault()
    assert (days_left(shop), thing.drift()) == (90, None)
    thing.update(ROTATING | {"expires": PAST, "revision": "2"})
    thing.update(ROTATING | {"expires": PAST, "revision": "2", "tags": {"team": "shop"}})
    assert (days_left(shop), thing.drift(), shop.plugin.warnings) == (90, None, [])


def test_a_refresh_warns_only_while_the_key_has_not_rotated(shop):
    thing = shop.declare(VAULT_KEY, ROTATING | {"expires": PAST})
    shop.set_by_hand(VAULT_KEY, thing.state.version, expires_on=PAST)
    assert thing.drift() is None
    assert "has expired, and Key Vault has not rotated it" in shop.plugin.warnings.pop()
    next_second()
    shop.sdk.keys.rotate_key("thing")
    assert (thing.drift(), shop.plugin.warnings) == (None, [])

    later = datetime(2099, 1, 1, tzinfo=UTC)
    pinned = thing.update(ROTATING | {"expires": later})
    assert (shop.sdk.keys.get_key("thing", pinned).properties.expires_on, days_left(shop)) == (later, 90)
    thing.previewed_version(ROTATING | {"expires": PAST})
    assert "an `expires` in the past is not written" in shop.plugin.warnings.pop()


def test_a_key_that_does_not_rotate_gets_the_date_as_it_is(shop):
    shop.declare(VAULT_KEY, KEY | {"expires": PAST})
    assert shop.latest(VAULT_KEY).expires_on == PAST
