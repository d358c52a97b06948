"""VPN gateways."""

from keylatch.azure.base.mocks import arm_resource
from keylatch.azure.vpn.facts import GATEWAY
from keylatch.azure.vpn.spec import GATEWAY_TYPE
from keylatch.core.mocks.call import Call, Values


def _find(call: Call) -> Values:
    """The gateway of the deployment that this one updates, as it was made."""
    made = next(
        each for each in call.world.resources if each.type == GATEWAY and each.id == call.inputs["id"]
    )
    return {"sku": made.inputs["sku"]["name"], "generation": made.inputs["vpnGatewayGeneration"]}


RESOURCES = {GATEWAY: lambda call: arm_resource(call, GATEWAY_TYPE, "virtualNetworkGatewayName")}
FUNCTIONS = {"keylatch:azure:findVpnGateway": _find}
