"""The calls behind `keylatch vpn-profile`."""

from keylatch.cli.azure_calls import AzureCalls
from keylatch.cli.vpn_profiles import Pending, VpnProfiles, download, profile_in
from keylatch.core.errors import Failure
from keylatch.core.references import ArmId
from keylatch.provider.waiting import NotYet, Ready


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
                "gone through: a new gateway takes up to 45 minutes."
            )
        if "AAD" not in (properties.get("vpnClientConfiguration") or {}).get("vpnAuthenticationTypes", []):
            raise Failure(f"The gateway {gateway_id.name} takes no Entra sign-in, so it has no such profile.")
