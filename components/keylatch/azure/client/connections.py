"""New connections that share one set of trusted certificates.

Every probe has a connection of its own, and `requests` parses the whole CA bundle for each: far more CPU time
than the request itself takes, which adds up when many gates wait together.
"""

import functools
import ssl
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry, create_urllib3_context


def fresh_session() -> requests.Session:
    """For an SDK client's `session` option. Closing the client closes it."""
    session = requests.Session()
    # As azure-core sets up a session of its own, so that errors keep their types.
    session.mount("https://", _Adapter(max_retries=Retry(total=False, redirect=False, raise_on_status=False)))
    return session


class _Adapter(HTTPAdapter):
    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        super().cert_verify(conn, url, verify, cert)  # type: ignore[no-untyped-call]
        # A proxy that speaks TLS itself is checked against `ca_certs`, so that has to stay.
        if conn.ca_certs and not (conn.proxy and conn.proxy.scheme == "https"):
            conn.conn_kw["ssl_context"], conn.ca_certs = _trusting(conn.ca_certs), None


@functools.cache
def _trusting(bundle: str) -> ssl.SSLContext:
    context = create_urllib3_context()
    context.load_verify_locations(bundle)
    return context
