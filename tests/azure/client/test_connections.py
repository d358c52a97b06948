"""Connections share their trusted certificates, and still check the server's."""

import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address

import certifi
import pytest
import requests
from azure.core.exceptions import HttpResponseError
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from keylatch.azure.client.connections import fresh_session
from keylatch.azure.client.worker import AzureSession
from keylatch.azure.vault.client.objects import Secrets
from keylatch.core.errors import Failure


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


def test_a_missing_bundle_is_named(make_plugin, tmp_path):
    uri = make_plugin().vault()["vault_uri"]
    with (
        fresh_session() as session,
        pytest.raises(Failure, match=r"gone\.pem: No such file.+REQUESTS_CA_BUNDLE"),
    ):
        session.get(uri, verify=str(tmp_path / "gone.pem"))


@pytest.fixture
def tls_proxy(tmp_path):
    """The URL of a proxy that speaks TLS and answers every CONNECT with 501, and its certificate."""
    key = ec.generate_private_key(ec.SECP256R1())
    name, now = x509.Name.from_rfc4514_string("CN=proxy"), datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = tmp_path / "proxy.pem"
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    pem.write_bytes(private + certificate.public_bytes(Encoding.PEM))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}", str(pem)
        server.shutdown()


def test_a_proxy_that_speaks_tls_is_verified_with_the_same_bundle(tls_proxy):
    url, certificate = tls_proxy
    for bundle, seen in ((certificate, "501"), (certifi.where(), "VERIFY_FAILED")):
        with fresh_session() as session, pytest.raises(requests.exceptions.ConnectionError, match=seen):
            session.get(url, proxies={"https": url}, verify=bundle)
