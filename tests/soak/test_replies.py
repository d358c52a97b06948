"""The plugin's handlers under expiring tokens, throttling, and replies that are paged, empty or lost."""

import dataclasses
import itertools
import json
import time

import pytest

from keylatch.azure.access.wire import ROLE_GATE
from keylatch.azure.vault.wire import VAULT_CERTIFICATE, VAULT_KEY, VAULT_SECRET
from keylatch_sandbox.azure.front_door import FrontDoor
from keylatch_sandbox.azure.messages import Response
from tests.soak.interruptions import vault_contents
from tests.support.declared import GENERATED, KEY, SELF_SIGNED, Shop
from tests.support.plugin import Plugin

EVERY_KIND = pytest.mark.parametrize(
    ("kind", "settings"),
    [(VAULT_KEY, KEY), (VAULT_SECRET, GENERATED), (VAULT_CERTIFICATE, SELF_SIGNED)],
    ids=["key", "secret", "certificate"],
)
SPOILT = {
    "lost": lambda response: None,
    "empty": lambda response: dataclasses.replace(response, body=b""),
    "a proxy's page": lambda response: Response(200, b"<html>Wait</html>", {"Content-Type": "text/html"}),
}


@pytest.fixture
def shop(make_sandbox, monkeypatch):
    sandbox = make_sandbox()
    plugin = Plugin(sandbox.azure, monkeypatch)
    plugin.sandbox = sandbox
    return Shop(plugin)


@pytest.fixture
def rewrite(monkeypatch):
    """Passes the reply to each signed-in request through a function, once the request has taken effect."""
    answer = FrontDoor.answer

    def install(change):
        def changed(door, request):
            response = answer(door, request)
            return change(request, response) if request.caller else response

        monkeypatch.setattr(FrontDoor, "answer", changed)

    return install


def pass_the_gate(shop):
    inputs = ROLE_GATE.inputs(
        scope=shop.at["vault_id"],
        principal_id=shop.azure.object_id("second-deployer"),
        principal_name="web",
        external=True,
        role="Key Vault Secrets User",
        actions=[],
        data_actions=["Microsoft.KeyVault/vaults/secrets/getSecret/action"],
    )
    return shop.plugin.handler(ROLE_GATE).create(inputs)


def grant(shop, role="Key Vault Secrets User"):
    shop.azure.grant("second-deployer", role, shop.at["vault_id"])


def test_a_wait_outlasts_its_tokens(shop, rewrite):
    shop.azure.knobs.token_seconds = 2
    tokens, expiry = set(), []

    def grant_once_the_first_has_expired(request, response):
        tokens.add(request.headers["authorization"])
        expiry[:] = expiry or [time.time() + 2]
        if time.time() > expiry[0]:
            expiry[0] = float("inf")
            grant(shop)
        return response

    rewrite(grant_once_the_first_has_expired)

    assert pass_the_gate(shop).evidence == "evaluated"
    assert len(tokens) > 1


@pytest.mark.parametrize("path", ["/roleAssignments$", "^/secrets/thing$"], ids=["ARM", "vault"])
def test_nothing_is_asked_until_retry_after_has_passed(shop, path):
    grant(shop)
    shop.azure.inject("throttle", path=path)

    pass_the_gate(shop)
    shop.declare(VAULT_SECRET, GENERATED)

    [pause] = [
        following.time - each.time
        for each, following in itertools.pairwise(shop.azure.requests)
        if each.status == 429
    ]
    assert pause >= 1


def test_every_page_is_read_and_an_empty_one_is_not_the_last(shop, rewrite):
    """Both ARM and Key Vault may send a page with nothing in it but the link to the next."""
    secret = shop.declare(VAULT_SECRET, GENERATED)
    latest = secret.update(GENERATED | {"revision": "2"})
    grant(shop, "Key Vault Reader")
    grant(shop)
    shop.azure.knobs.page_size, shop.azure.knobs.check_access_status = 1, 403
    before, emptied = vault_contents(shop.plugin.sandbox), set()

    def empty_first_page(request, response):
        if "$skiptoken" in request.query or not response.body.startswith(b'{"value": ['):
            return response
        emptied.add(request.path.rpartition("/")[2])
        query = "&".join(f"{name}={value}" for name, value in request.query.items())
        page = {"value": [], "nextLink": f"https://{request.host}{request.path}?{query}&$skiptoken=0"}
        return dataclasses.replace(response, body=json.dumps(page).encode())

    rewrite(empty_first_page)

    assert pass_the_gate(shop).evidence == "recorded"
    assert secret.drift() is None
    assert shop.declare(VAULT_SECRET, GENERATED | {"revision": "2"}).state.version == latest
    assert vault_contents(shop.plugin.sandbox) == before
    assert emptied == {"roleAssignments", "versions"}


def at_each_reply(rewrite, spoil, work):
    """Does `work` again and again, with its first good reply spoilt, then its second, and so on."""
    for point in itertools.count():
        replies = itertools.count()

        def change(request, response, point=point, replies=replies):
            return spoil(response) if response.status < 300 and next(replies) == point else response

        rewrite(change)
        work(point)
        if next(replies) <= point:
            assert point > 1
            return


@EVERY_KIND
@pytest.mark.parametrize("how", SPOILT)
def test_a_spoilt_reply_at_any_point_makes_one_version_and_stops_no_delete(
    shop, rewrite, kind, settings, how
):
    def work(point):
        thing = shop.declare(kind, settings | {"name": f"thing-{point}"})
        held = vault_contents(shop.plugin.sandbox)
        assert {version for versions in held.values() for version, _ in versions} == {thing.state.version}
        thing.delete()
        assert vault_contents(shop.plugin.sandbox) == {}

    at_each_reply(rewrite, SPOILT[how], work)


@pytest.mark.parametrize("how", SPOILT)
def test_a_spoilt_reply_at_any_point_fails_no_gate(shop, rewrite, how):
    grant(shop)
    evidence = set()

    at_each_reply(rewrite, SPOILT[how], lambda _: evidence.add(pass_the_gate(shop).evidence))

    assert evidence == {"evaluated"}
