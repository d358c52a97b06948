"""The look-up of a deployed VPN gateway."""

from keylatch.azure.base.wire import ById
from keylatch.core.wire import FunctionType, Properties


class FoundVpnGateway(Properties):
    """Both fields are empty if the gateway does not exist."""

    sku: str = ""
    generation: str = ""


FIND_VPN_GATEWAY = FunctionType("keylatch:azure:findVpnGateway", ById, FoundVpnGateway)
