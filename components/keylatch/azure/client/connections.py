"""New connections that share one set of trusted certificates.

Every probe has a connection of its own, and `requests` parses the whole CA bundle for each: far more CPU time
than the request itself takes, which adds up when many gates wait together.
"""

import functools
import ssl
from pathlib import Path
from typing import Any

import certifi
import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry, create_urllib3_context

from keylatch.core.errors import Failure
from keylatch.provider import debug


def fresh_session() -> requests.Session:
    """For an SDK client's `session` option. Closing the client closes it."""
    session = requests.Session()
    # The same settings as in azure-core's own sessions, so that errors keep their types.
    session.mount("https://", _Adapter(max_retries=Retry(total=False, redirect=False, raise_on_status=False)))
    return session


class _Adapter(HTTPAdapter):
    """Overrides only the methods that `requests` documents for subclasses. It always verifies the server."""

    def send(self, request: requests.PreparedRequest, *args: Any, **kwargs: Any) -> requests.Response:
        try:
            response = super().send(request, *args, **kwargs)
        except Exception as error:
            debug.log_request(str(request.method), str(request.url), error)
            raise
        debug.log_request(str(request.method), str(request.url), response.status_code)
        return response

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        self._context = _ssl_context(verify if isinstance(verify, str) else certifi.where())
        host, pool = super().build_connection_pool_key_attributes(request, True, cert)
        return host, {**pool, "ssl_context": self._context}

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        """Called after the method above. A proxy that speaks TLS is verified as servers are."""
        if proxy.lower().startswith("https:"):
            options["proxy_ssl_context"] = self._context
        return super().proxy_manager_for(proxy, **options)

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """The pool's context already verifies the server. The default would load the bundle again."""


@functools.cache
def _ssl_context(bundle: str) -> ssl.SSLContext:
    context = create_urllib3_context(cert_reqs=ssl.CERT_REQUIRED)
    try:
        context.load_verify_locations(**{"capath" if Path(bundle).is_dir() else "cafile": bundle})
    except OSError as error:
        raise Failure(
            f"Cannot load the CA certificates in {bundle}: {error.strerror}. "
            "Check REQUESTS_CA_BUNDLE and CURL_CA_BUNDLE."
        ) from None
    return context
