"""Azure Resource Manager, on the official pipeline. Each request has a connection of its own."""

from collections.abc import Iterator, Mapping
from typing import Any

from azure.core.exceptions import HttpResponseError
from azure.core.pipeline.policies import RetryPolicy, UserAgentPolicy
from azure.core.rest import HttpRequest, HttpResponse
from azure.mgmt.core import ARMPipelineClient
from azure.mgmt.core.policies import ARMChallengeAuthenticationPolicy

from keylatch.azure.client.connections import fresh_session
from keylatch.azure.client.sign_in import CLIENT_OPTIONS, AzureSignIn
from keylatch.core.errors import Failure

Json = dict[str, Any]
RESOURCES_API = "2022-12-01"
# Every earlier version of Key Vault's control plane is due to retire.
VAULTS_API = "2026-02-01"


class Arm:
    def __init__(self, sign_in: AzureSignIn) -> None:
        self._sign_in = sign_in

    def request(
        self,
        method: str,
        path: str,
        api_version: str | None,
        body: Json | None = None,
        query: Mapping[str, str] | None = None,
    ) -> HttpResponse:
        """`path` is an ARM id, or a URL that ARM handed out, which brings its own API version."""
        arm = self._sign_in.cloud.arm
        url = f"{arm}{path}" if path.startswith("/") else path
        if not url.lower().startswith((f"{arm}/", f"{arm}:443/")):
            raise Failure(
                f"Azure pointed to {url.partition('?')[0]}, which is not {arm}. No token was sent there."
            )
        parameters = {**({"api-version": api_version} if api_version else {}), **(query or {})}
        policies = [
            UserAgentPolicy(sdk_moniker="keylatch"),
            RetryPolicy.no_retries(),
            ARMChallengeAuthenticationPolicy(self._sign_in.credential, f"{arm}/.default"),
        ]
        client: ARMPipelineClient[HttpRequest, HttpResponse]
        client = ARMPipelineClient(arm, policies=policies, session=fresh_session(), **CLIENT_OPTIONS)
        with client:
            response = client.send_request(HttpRequest(method, url, params=parameters, json=body))
        if response.status_code >= 400:
            raise HttpResponseError(response=response)
        return response

    def get(self, path: str, api_version: str) -> Json:
        found: Json = self.request("GET", path, api_version).json()
        return found

    def find(self, path: str, api_version: str) -> Json | None:
        """None only if ARM says that the resource does not exist."""
        try:
            return self.get(path, api_version)
        except HttpResponseError as error:
            if error.status_code == 404 and not _hides_subscription(error):
                return None
            raise

    def each(self, path: str, api_version: str, query: Mapping[str, str] | None = None) -> Iterator[Json]:
        page = self.request("GET", path, api_version, query=query).json()
        yield from page.get("value") or []
        while link := page.get("nextLink"):
            page = self.request("GET", link, None).json()
            yield from page.get("value") or []

    def delete(self, path: str, api_version: str) -> None:
        try:
            self.request("DELETE", path, api_version)
        except HttpResponseError as error:
            if error.status_code != 404 or _hides_subscription(error):
                raise


def _hides_subscription(error: HttpResponseError) -> bool:
    """ARM also answers 404 to a caller who may not see the subscription at all."""
    return error.error is not None and error.error.code == "SubscriptionNotFound"
