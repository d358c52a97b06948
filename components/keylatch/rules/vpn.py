"""What a point-to-site gateway accepts. Source: "About VPN Gateway configuration settings"."""

from collections.abc import Iterator, Sequence
from ipaddress import IPv4Network
from typing import Literal

from keylatch.rules.cidrs import SMALLEST_SUBNET, address_space_problems, first_overlap
from keylatch.rules.references import ArmId
from keylatch.rules.refusal import Refusal
from keylatch.rules.resource_names import NETWORKING, ResourceName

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
