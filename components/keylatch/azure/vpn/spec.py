"""The `vpn` section."""

from collections.abc import Iterable, Iterator, Sequence
from ipaddress import IPv4Network
from typing import Literal

from keylatch.azure.base.names import NETWORKING, ResourceName
from keylatch.azure.base.spec import check_azure_tags
from keylatch.azure.network.needs import SubnetNeed
from keylatch.azure.network.spec import NETWORK
from keylatch.azure.resource_group.spec import RESOURCE_GROUP
from keylatch.core.cidrs import SMALLEST_SUBNET, address_space_problems, first_overlap, parse_range
from keylatch.core.errors import Refusal
from keylatch.core.fields import AddressRange, Guid, Ref
from keylatch.core.findings import KeyPath
from keylatch.core.references import SUBNET_TYPE, ArmId, Local
from keylatch.core.spec import Tags
from keylatch.rules.subnet_uses import VPN_GATEWAY
from keylatch.stack.model import Settings, StackContext, optional

GATEWAY_TYPE = "Microsoft.Network/virtualNetworkGateways"

DEFAULT_CLIENT_ADDRESSES = "172.16.201.0/24"


# Basic has no OpenVPN, and Azure creates no more gateways of the sizes without AZ.
Sku = Literal["VpnGw1AZ", "VpnGw2AZ", "VpnGw3AZ", "VpnGw4AZ", "VpnGw5AZ"]


GATEWAY = ResourceName("VPN gateway", 1, 80, *NETWORKING, separator="-")


_SIZES = {
    "Generation1": ("VpnGw1AZ", "VpnGw2AZ", "VpnGw3AZ"),
    "Generation2": ("VpnGw2AZ", "VpnGw3AZ", "VpnGw4AZ", "VpnGw5AZ"),
}


def generation_of(sku: Sku) -> str:
    """For a new gateway."""
    return "Generation2" if sku in _SIZES["Generation2"] else "Generation1"


def can_resize(generation: str, old: str, new: Sku) -> bool:
    """Azure resizes within a generation. It moves a gateway of any size to Generation2 by itself."""
    return old == new or new in _SIZES.get(generation, ())


def check_group(subnet: ArmId, group: str | None) -> None:
    """`group` names the gateway's resource group, and is None if it is yet to be made."""
    theirs = subnet.resource_group
    if (group or "").lower() != theirs.lower():
        raise Refusal(
            f"A VPN gateway must be in its network's resource group, {theirs}. "
            f"Deploy it from a stack with `resourceGroup: {{existing: {theirs}}}`."
        )


def client_address_problems(pool: IPv4Network, reachable: Sequence[IPv4Network]) -> Iterator[str]:
    """`reachable` are the network's ranges and the further routes."""
    yield from address_space_problems([pool])
    if pool.prefixlen > SMALLEST_SUBNET:
        yield f"{pool} is too small for a gateway's clients. Use a /{SMALLEST_SUBNET} or larger."
    if taken := first_overlap(pool, reachable):
        yield f"The clients' range {pool} overlaps {taken}, which they are to reach. Use a range outside it."


class VpnSettings(Settings):
    """A point-to-site OpenVPN gateway whose users sign in with Microsoft Entra."""

    cloud = "azure"

    subnet: Ref
    """A subnet of /27 or larger for the gateway alone. In Azure it is named GatewaySubnet."""
    client_addresses: AddressRange = DEFAULT_CLIENT_ADDRESSES
    """The range that clients get their addresses from, outside the network's."""
    routes: tuple[AddressRange, ...] = ()
    """What clients send through the tunnel, beside the network's own ranges."""
    sku: Sku = "VpnGw1AZ"
    """Its size. A change to a size that its generation lacks replaces the gateway."""
    audience: Guid | None = None
    """The client id of an application that limits who connects. Default: anyone in the tenant may."""
    name: str | None = None
    """Its name in Azure. Default: `vpn` and a random suffix."""
    allow_replace: bool = False
    """Lets an edit replace the gateway, which voids every client's profile."""
    tags: Tags = {}
    """Added to the stack's tags."""

    def subnet_needs(self, path: KeyPath) -> Iterable[SubnetNeed]:
        yield SubnetNeed(self.subnet, VPN_GATEWAY, (*path, "subnet"), "the VPN gateway")

    def check_in_stack(self, at: StackContext) -> None:
        check_azure_tags(self.tags, at / "tags")
        with (at / "name").checking():
            GATEWAY.check_entry(at.entry, self.name)
        subnet = self.subnet.target
        if isinstance(subnet, ArmId) and subnet.is_a(SUBNET_TYPE) and at.to(("resourceGroup",)).has_no_errors:
            with (at / "subnet").checking():
                check_group(subnet, at.stack[RESOURCE_GROUP].existing_name)
        network = at.stack[NETWORK] if isinstance(subnet, Local) else None
        reachable = [*map(parse_range, (*(network.address_space if network else ()), *self.routes))]
        for problem in client_address_problems(parse_range(self.client_addresses), reachable):
            (at / "clientAddresses").refuse(problem)


VPN = optional("vpn", VpnSettings, "A point-to-site VPN gateway into the network.")
