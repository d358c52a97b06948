"""Signs in to Azure as the azure-native provider does, so that both act as the same identity.

azure-identity's default chain reads `AZURE_*` and not `ARM_*`, and could become someone else. As in
the provider, a setting overrides its variable, and the first method that is configured is the only one tried.
"""

import base64
import json
import os
import shutil
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests
from azure.core.credentials import AccessToken, TokenCredential
from azure.core.exceptions import ClientAuthenticationError
from azure.identity import (
    AzureCliCredential,
    CertificateCredential,
    ClientAssertionCredential,
    ClientSecretCredential,
    DefaultAzureCredential,
    ManagedIdentityCredential,
)

from keylatch.azure.client.connections import fresh_session
from keylatch.azure.client.wire import AzureSelectors
from keylatch.core.azure_clouds import PUBLIC, AzureCloud, cloud_named
from keylatch.core.errors import Failure

# The wait loop is the only place that retries, so that every wait shows, ends on Ctrl-C and has a deadline.
CLIENT_OPTIONS: dict[str, Any] = {"retry_total": 0, "connection_timeout": 10, "read_timeout": 30}
_RENEW_SECONDS_AHEAD = 120
_CLI = "the Azure CLI"


@dataclass(frozen=True)
class Caller:
    object_id: str
    tenant_id: str
    type: str
    """User or ServicePrincipal."""


class CachedCredential:
    """Every probe has a fresh client, and some credentials start a process for each token."""

    def __init__(self, credential: TokenCredential) -> None:
        self._credential = credential
        self._tokens: dict[tuple[str, ...], AccessToken] = {}
        self._lock = threading.Lock()

    def get_token(self, *scopes: str, claims: str | None = None, **_: Any) -> AccessToken:
        with self._lock:
            token = self._tokens.get(scopes)
            if claims or token is None or token.expires_on - time.time() < _RENEW_SECONDS_AHEAD:
                token = self._tokens[scopes] = self._credential.get_token(*scopes, claims=claims)
            return token


class AzureSignIn:
    def __init__(self, selectors: AzureSelectors) -> None:
        self._selectors = selectors
        self.subscription_id = self._setting("subscription_id")
        self.tenant_id = self._setting("tenant_id")
        self.method, make_credential = self._method()
        self.cloud = self._cloud()
        try:
            self.credential = CachedCredential(make_credential())
        except (OSError, ValueError) as error:
            raise Failure(
                f"Cannot sign in to Azure with {self.method} ({type(error).__name__}). "
                "Check the ARM_* variables, and any file that they name."
            ) from None

    def caller(self) -> Caller:
        token = self.credential.get_token(f"{self.cloud.arm}/.default").token
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        # Only a token issued on behalf of a user has scopes.
        is_user = claims.get("idtyp") == "user" or "scp" in claims
        return Caller(claims["oid"].lower(), claims["tid"].lower(), "User" if is_user else "ServicePrincipal")

    def _setting(self, name: str) -> str:
        selected = getattr(self._selectors, name, None)
        if selected is None:
            return os.environ.get(f"ARM_{name.upper()}", "")
        return json.dumps(selected) if isinstance(selected, bool) else str(selected)

    def _method(self) -> tuple[str, Callable[[], TokenCredential]]:
        if self._setting("use_default_azure_credential") == "true":
            return "the default credential", lambda: DefaultAzureCredential(authority=self.cloud.login)
        if path := self._setting("client_certificate_path"):
            password = self._setting("client_certificate_password") or None
            return "a client certificate", lambda: CertificateCredential(
                certificate_path=path, password=password, **self._application()
            )
        if secret := self._setting("client_secret"):
            return "a client secret", lambda: ClientSecretCredential(
                client_secret=secret, **self._application()
            )
        if self._setting("use_oidc") == "true":
            return "OIDC", lambda: ClientAssertionCredential(func=self._oidc_token, **self._application())
        if self._setting("use_msi") == "true":
            client_id = self._setting("client_id") or None
            return "a managed identity", lambda: ManagedIdentityCredential(client_id=client_id)
        # By subscription: the CLI refuses `--tenant` in Cloud Shell and after `az login --identity`.
        return _CLI, lambda: AzureCliCredential(subscription=self.subscription_id, process_timeout=60)

    def _application(self) -> dict[str, Any]:
        if not (self.tenant_id and self._setting("client_id")):
            raise Failure(
                f"Signing in to Azure with {self.method} needs ARM_CLIENT_ID and ARM_TENANT_ID. Set both."
            )
        return {
            "tenant_id": self.tenant_id,
            "client_id": self._setting("client_id"),
            "authority": self.cloud.login,
            "disable_instance_discovery": self._setting("disable_instance_discovery") == "true",
            "session": fresh_session(),
            **CLIENT_OPTIONS,
        }

    def _oidc_token(self) -> str:
        """Fetched again at each sign-in: a pipeline's token lasts minutes, and a wait can last longer."""
        if token := self._setting("oidc_token"):
            return token
        if path := self._setting("oidc_token_file_path"):
            try:
                return Path(path).read_text().strip()
            except OSError as error:
                raise Failure(f"Cannot read the OIDC token file {path}: {error.strerror}.") from None
        url = self._setting("oidc_request_url") or os.environ.get("ACTIONS_ID_TOKEN_REQUEST_URL")
        bearer = self._setting("oidc_request_token") or os.environ.get("ACTIONS_ID_TOKEN_REQUEST_TOKEN")
        if not (url and bearer):
            raise Failure(
                "OIDC is switched on, but there is no token. In GitHub Actions give the job "
                "`id-token: write`; elsewhere set ARM_OIDC_TOKEN_FILE_PATH."
            )
        audience = self._setting("oidc_audience") or PUBLIC.exchange_audience
        return _pipeline_token(url, bearer, audience)

    def _cloud(self) -> AzureCloud:
        name = self._setting("environment") or os.environ.get("AZURE_ENVIRONMENT")
        if self.method == _CLI and not (name and self.subscription_id):
            account = _cli_account(self.subscription_id)
            name = name or account.get("environmentName")
            self.subscription_id = self.subscription_id or account.get("id", "")
        return cloud_named(name) if name else PUBLIC


def _pipeline_token(url: str, bearer: str, audience: str) -> str:
    """Fails as a sign-in does, so that the wait loop tries again. The URL stays out of the message."""
    try:
        reply = requests.get(
            url, params={"audience": audience}, headers={"Authorization": f"Bearer {bearer}"}, timeout=30
        )
        if reply.ok:
            return str(reply.json()["value"])
        seen = f"answers {reply.status_code}"
    except (requests.RequestException, KeyError) as error:
        seen = f"gives no token: {type(error).__name__}"
    raise ClientAuthenticationError(f"the pipeline's token service {seen}")


def _cli_account(subscription_id: str) -> dict[str, str]:
    az = shutil.which("az")
    chosen = ["--subscription", subscription_id] if subscription_id else []
    shown = az and subprocess.run(
        [az, "account", "show", *chosen, "--output", "json"], capture_output=True, check=False
    )
    if not shown or shown.returncode:
        where = f" with access to the subscription {subscription_id}" if subscription_id else ""
        raise Failure(
            f"Not signed in to Azure{where}. Run `az login`, or set ARM_CLIENT_ID, ARM_TENANT_ID and "
            "ARM_SUBSCRIPTION_ID with ARM_USE_OIDC=true or ARM_CLIENT_SECRET."
        )
    account: dict[str, str] = json.loads(shown.stdout)
    return account
