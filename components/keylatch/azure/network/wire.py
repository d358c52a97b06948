"""The plugin's look-up of an existing subnet."""

from pydantic import Field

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
    dns_servers: list[str] = Field(default_factory=list)
    delegations: list[str] = Field(default_factory=list)
    service_endpoints: list[str] = Field(default_factory=list)
    residents: list[str] = Field(default_factory=list)
    outbound: Outbound
    has_security_group: bool


FIND_SUBNET = FunctionType("keylatch:azure:findSubnet", ById, FoundSubnet)
