"""A VPN gateway's client profile: asked for through ARM, and fetched from a signed URL."""

import io
import re
import zipfile

from azure.core import PipelineClient
from azure.core.exceptions import AzureError, ServiceRequestError
from azure.core.rest import HttpRequest, HttpResponse

from keylatch.azure.client.sign_in import CLIENT_OPTIONS
from keylatch.cli.azure_calls import AzureCalls
from keylatch.core.errors import Failure
from keylatch.core.references import ArmId
from keylatch.provider.waiting import NotYet, Ready

_API = "2024-05-01"
# The second is its name on a gateway that also takes certificates.
_PROFILES = ("azurevpn/azurevpnconfig.xml", "azurevpn/azurevpnconfig_aad.xml")


class ProfileCalls(AzureCalls):
    def profile_of(self, gateway_id: ArmId) -> bytes:
        self._check(gateway_id)
        arm, path = self.azure.arm, f"{gateway_id}/generatevpnprofile"
        body = {"authenticationMethod": "EAPTLS"}
        started = self.attempt("a profile", lambda: arm.request("POST", path, _API, body))

        def generated() -> Ready[str] | NotYet:
            answer = started
            if started.status_code == 202:
                answer = arm.request("GET", started.headers["Location"], None)
            return NotYet("Azure is generating it") if answer.status_code == 202 else Ready(_url_in(answer))

        url = self.until("a profile", generated)

        return profile_in(self.until("the profile's package", lambda: self._download(url)))

    def _check(self, gateway_id: ArmId) -> None:
        gateway = self.find_resource("the gateway", str(gateway_id), _API)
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

    def _download(self, url: str) -> Ready[bytes] | NotYet:
        """No token is sent: the URL is signed, and so is as secret as the profile."""
        client: PipelineClient[HttpRequest, HttpResponse]
        try:
            with PipelineClient(url, policies=[], **CLIENT_OPTIONS) as client:
                response = client.send_request(HttpRequest("GET", url))
        except AzureError as error:
            # Its text can contain the URL's signature.
            raise ServiceRequestError(re.sub(r"\?\S*", "", str(error))) from None
        if response.status_code == 404:
            return NotYet("it is not there yet", patience=self.patience)
        response.raise_for_status()
        return Ready(response.content)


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
