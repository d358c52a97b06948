"""The look-up of a deployed VPN gateway."""

from keylatch.schema.base import FunctionType, Properties
from keylatch.schema.foundations import ById


class FoundVpnGateway(Properties):
    """All empty when there is none."""

    sku: str = ""
    generation: str = ""


FIND_VPN_GATEWAY = FunctionType("keylatch:azure:findVpnGateway", ById, FoundVpnGateway)
