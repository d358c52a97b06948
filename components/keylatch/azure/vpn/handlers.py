"""Reads the size and the generation of a deployed gateway. Azure moves the generation by itself."""

from keylatch.azure.base.wire import ById
from keylatch.azure.client.worker import NETWORK_API, AzureWorker
from keylatch.azure.vpn.wire import FoundVpnGateway
from keylatch.provider.handler import Function


class FindVpnGateway(AzureWorker, Function[ById, FoundVpnGateway]):
    def call(self, arguments: ById) -> FoundVpnGateway:
        gateway = self.attempt("the VPN gateway", lambda: self.azure.arm.find(arguments.id, NETWORK_API))
        if gateway is None:
            return FoundVpnGateway()
        properties = gateway["properties"]
        return FoundVpnGateway(
            sku=properties["sku"]["name"], generation=properties.get("vpnGatewayGeneration") or ""
        )
