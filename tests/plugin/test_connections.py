"""Connections share their trusted certificates, and still check the server's."""

import ssl

import certifi
import pytest
import requests
from azure.core.exceptions import HttpResponseError

from keylatch.azure.client.connections import fresh_session
from keylatch.azure.client.worker import AzureSession
from keylatch.azure.vault.client.objects import Secrets


def test_the_ca_bundle_is_not_parsed_again_for_each_connection(make_plugin, monkeypatch):
    plugin = make_plugin()
    vault, azure = plugin.vault(), plugin.sessions.open(AzureSession)

    def call_arm_and_the_vault():
        assert azure.vaults.get(vault["vault_id"])["name"] == "shop-vault"
        with (
            pytest.raises(HttpResponseError, match="Forbidden"),
            Secrets(azure.sign_in, vault["vault_uri"]) as s,
        ):
            s.versions("any")

    call_arm_and_the_vault()
    parsed = []
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda *given: parsed.append(given))
    call_arm_and_the_vault()

    assert parsed == []


def test_a_server_that_the_bundle_does_not_vouch_for_is_refused(make_plugin):
    uri = make_plugin().vault()["vault_uri"]
    with fresh_session() as session:
        assert session.get(f"{uri}keys?api-version=7.6").status_code == 401

    with fresh_session() as session, pytest.raises(requests.exceptions.SSLError, match="VERIFY_FAILED"):
        session.get(f"{uri}keys?api-version=7.6", verify=certifi.where())
