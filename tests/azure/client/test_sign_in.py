"""The plugin signs in as azure-native does. No test here leaves this machine."""

import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from keylatch.azure.access.wire import ROLE_GATE
from keylatch.azure.client.sign_in import AzureSignIn
from keylatch.azure.client.wire import AzureSelectors
from keylatch.core.errors import Failure
from keylatch.provider.handler import Sessions

TENANT, SUBSCRIPTION = "11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222"
APPLICATION = {"tenant_id": TENANT, "client_id": "33333333-3333-4333-8333-333333333333"}

# As azure-cli-core's `Profile.get_raw_token` answers for a managed identity, and likewise in Cloud Shell.
AZ = f"""#!{sys.executable}
import json, sys
words = sys.argv[1:]
if "--tenant" in words:
    sys.exit("ERROR: Tenant shouldn't be specified for managed identity account")
chosen = words[words.index("--subscription") + 1] if "--subscription" in words else "{SUBSCRIPTION}"
if chosen != "{SUBSCRIPTION}":
    sys.exit("ERROR: Subscription not found")
account = {{"id": chosen, "environmentName": "AzureUSGovernment"}}
print(json.dumps(account if "show" in words else {{"accessToken": " ".join(words), "expires_on": 2**32}}))
"""


@pytest.fixture
def sign_in(monkeypatch, tmp_path):
    """Signs in with no variables but those given, and with a stand-in for the Azure CLI."""
    for name in [name for name in os.environ if name.startswith(("ARM_", "AZURE_", "ACTIONS_"))]:
        monkeypatch.delenv(name)
    (tmp_path / "az").write_text(AZ)
    (tmp_path / "az").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    def make(variables=None, **selectors):
        for name, value in (variables or {}).items():
            monkeypatch.setenv(name, value)
        return AzureSignIn(AzureSelectors(**selectors))

    return make


@pytest.mark.parametrize(
    ("variables", "selectors", "method"),
    [
        ({"ARM_CLIENT_SECRET": "s", "ARM_USE_OIDC": "true"}, {}, "a client secret"),
        ({"ARM_USE_OIDC": "true"}, {}, "OIDC"),
        ({"ARM_USE_OIDC": "true"}, {"use_oidc": False}, "the Azure CLI"),
        ({"AZURE_CLIENT_SECRET": "s"}, {}, "the Azure CLI"),
    ],
)
def test_the_first_configured_method_is_used_and_a_selector_beats_its_variable(
    sign_in, variables, selectors, method
):
    assert sign_in(variables, **APPLICATION, **selectors).method == method


def test_a_certificate_that_cannot_be_read_does_not_fall_through_to_a_secret(sign_in, tmp_path):
    with pytest.raises(Failure, match=r"with a client certificate \(FileNotFoundError\)"):
        sign_in({"ARM_CLIENT_SECRET": "s"}, client_certificate_path=str(tmp_path / "none"), **APPLICATION)


def test_a_secret_without_its_application_is_refused(sign_in):
    with pytest.raises(Failure, match="needs ARM_CLIENT_ID and ARM_TENANT_ID"):
        sign_in({"ARM_CLIENT_SECRET": "s"})


@pytest.mark.parametrize("selectors", [{}, {"tenant_id": TENANT, "subscription_id": SUBSCRIPTION}])
def test_the_cli_gives_the_cloud_and_is_asked_for_tokens_by_subscription(sign_in, selectors):
    signed_in = sign_in(**selectors)
    assert signed_in.cloud.vault_suffix == "vault.usgovcloudapi.net"
    asked = signed_in.credential.get_token("https://vault.usgovcloudapi.net/.default", tenant_id=TENANT)
    assert f"--subscription {SUBSCRIPTION}" in asked.token


def test_a_subscription_that_the_cli_does_not_have_is_named(sign_in):
    with pytest.raises(Failure, match=f"access to the subscription {TENANT}. Run `az login`"):
        sign_in(subscription_id=TENANT)


def test_a_missing_token_file_is_named(sign_in, tmp_path):
    signed_in = sign_in(use_oidc=True, oidc_token_file_path=str(tmp_path / "none"), **APPLICATION)
    with pytest.raises(Failure, match=r"OIDC token file .*none: No such file"):
        signed_in.caller()


def test_a_pipelines_token_service_is_asked_again_after_an_outage(make_plugin, monkeypatch):
    plugin, requests = make_plugin(), []
    replies = [(503, {}), (200, {}), (200, {"value": plugin.azure.federated_token("deployer")})]

    class TokenService(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = replies[len(requests)]
            requests.append((self.path, self.headers["Authorization"]))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), TokenService) as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        monkeypatch.delenv("ARM_CLIENT_SECRET")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_URL", f"http://127.0.0.1:{service.server_port}/?job=1")
        monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "bearer")
        plugin.sessions = Sessions({"useOidc": True})
        worker = plugin.handler(ROLE_GATE, settle=60)
        try:
            caller = worker.attempt("a token", worker.azure.sign_in.caller)
        finally:
            service.shutdown()

    assert caller.object_id == plugin.azure.object_id("deployer")
    assert requests == [("/?job=1&audience=api%3A%2F%2FAzureADTokenExchange", "Bearer bearer")] * 3
