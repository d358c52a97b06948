"""The plugin's look-up of an existing subnet."""

from keylatch.azure.base.wire import ById
from keylatch.core.wire import FunctionType, Properties
from keylatch.rules.subnet_uses import Outbound


class FoundSubnet(Properties):
    id: str
    network_id: str
    location: str
    address_prefixes: list[str]
    address_space: list[str]
    """This and `address_prefixes` hold only the IPv4 ranges."""
    dns_servers: list[str] = []
    delegations: list[str] = []
    service_endpoints: list[str] = []
    residents: list[str] = []
    outbound: Outbound
    has_security_group: bool


FIND_SUBNET = FunctionType("keylatch:azure:findSubnet", ById, FoundSubnet)
