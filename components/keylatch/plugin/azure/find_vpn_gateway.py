"""Reads the size and the generation of a deployed gateway. Azure moves the generation by itself."""

from keylatch.plugin.azure.look_up import NETWORK_API
from keylatch.plugin.azure.worker import AzureWorker
from keylatch.plugin.handler import Function
from keylatch.schema.foundations import ById
from keylatch.schema.vpn import FIND_VPN_GATEWAY, FoundVpnGateway


class FindVpnGateway(AzureWorker, Function[ById, FoundVpnGateway]):
    type = FIND_VPN_GATEWAY

    def call(self, arguments: ById) -> FoundVpnGateway:
        gateway = self.attempt("the VPN gateway", lambda: self.azure.arm.find(arguments.id, NETWORK_API))
        if gateway is None:
            return FoundVpnGateway()
        properties = gateway["properties"]
        return FoundVpnGateway(
            sku=properties["sku"]["name"], generation=properties.get("vpnGatewayGeneration") or ""
        )
