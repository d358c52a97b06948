"""A VPN gateway's client profile: asked for through ARM, and fetched from a signed URL."""

import io
import re
import zipfile
from dataclasses import dataclass

from azure.core import PipelineClient
from azure.core.exceptions import AzureError, ServiceRequestError
from azure.core.rest import HttpRequest, HttpResponse

from keylatch.azure.client.arm import Arm, Json
from keylatch.azure.client.sign_in import CLIENT_OPTIONS
from keylatch.cli.azure_calls import AzureCalls
from keylatch.core.errors import Failure
from keylatch.core.references import ArmId
from keylatch.provider.waiting import NotYet, Ready

_API = "2024-05-01"
# The second is its name on a gateway that also takes certificates.
_PROFILES = ("azurevpn/azurevpnconfig.xml", "azurevpn/azurevpnconfig_aad.xml")


@dataclass(frozen=True)
class Pending:
    location: str


class VpnProfiles:
    def __init__(self, arm: Arm) -> None:
        self._arm = arm

    def gateway(self, gateway_id: str) -> Json | None:
        return self._arm.find(gateway_id, _API)

    def generate(self, gateway_id: str) -> str | Pending:
        """The package's URL, which is as secret as the profile."""
        body = {"authenticationMethod": "EAPTLS"}
        response = self._arm.request("POST", f"{gateway_id}/generatevpnprofile", _API, body)
        return Pending(response.headers["Location"]) if response.status_code == 202 else _url_in(response)

    def follow(self, pending: Pending) -> str | Pending:
        response = self._arm.request("GET", pending.location, None)
        return pending if response.status_code == 202 else _url_in(response)


class ProfileCalls(AzureCalls):
    def profile_of(self, gateway_id: ArmId) -> bytes:
        profiles = VpnProfiles(self.azure.arm)
        self._check(profiles, gateway_id)
        started = self.attempt("a profile", lambda: profiles.generate(str(gateway_id)))

        def generated() -> Ready[str] | NotYet:
            answer = profiles.follow(started) if isinstance(started, Pending) else started
            return NotYet("Azure is generating it") if isinstance(answer, Pending) else Ready(answer)

        url = self.until("a profile", generated)

        def downloaded() -> Ready[bytes] | NotYet:
            package = download(url)
            return (
                NotYet("it is not there yet", patience=self.patience) if package is None else Ready(package)
            )

        return profile_in(self.until("the profile's package", downloaded))

    def _check(self, profiles: VpnProfiles, gateway_id: ArmId) -> None:
        gateway = self.attempt("the gateway", lambda: profiles.gateway(str(gateway_id)))
        if gateway is None:
            raise Failure(f"There is no gateway {gateway_id}. Check the id, or run `pulumi up --refresh`.")
        properties = gateway["properties"]
        if (state := properties.get("provisioningState")) != "Succeeded":
            raise Failure(
                f"The gateway {gateway_id.name} is in the state {state}. Try again when `pulumi up` has "
                "finished: a new gateway takes up to 45 minutes."
            )
        if "AAD" not in (properties.get("vpnClientConfiguration") or {}).get("vpnAuthenticationTypes", []):
            raise Failure(
                f"The gateway {gateway_id.name} does not use Entra sign-in, so it has no such profile."
            )


def download(url: str) -> bytes | None:
    """None while the package is not there. No token is sent: the URL is signed."""
    client: PipelineClient[HttpRequest, HttpResponse]
    try:
        with PipelineClient(url, policies=[], **CLIENT_OPTIONS) as client:
            response = client.send_request(HttpRequest("GET", url))
    except AzureError as error:
        # Its text can contain the URL's signature.
        raise ServiceRequestError(re.sub(r"\?\S*", "", str(error))) from None
    if response.status_code == 404:
        return None
    response.raise_for_status()
    return response.content


def profile_in(package: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(package)) as archive:
            # Azure packs it with Windows's separators.
            members = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
            for name in _PROFILES:
                if name in members:
                    return archive.read(members[name])
    except zipfile.BadZipFile:
        raise Failure("Azure's package is not a valid zip file. Run the command again.") from None
    raise Failure("Azure's package contains no profile for the Azure VPN Client. Check that it uses OpenVPN.")


def _url_in(response: HttpResponse) -> str:
    url = response.json() if response.content else None
    if not isinstance(url, str) or not url.startswith("https://"):
        raise Failure("Azure's answer contains no HTTPS address of a profile. Run the command again.")
    return url
