"""What each kind of resource needs of its subnet, and whether a subnet can give it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from ipaddress import IPv4Network
from typing import Literal

from keylatch.core.cidrs import SMALLEST_SUBNET, prefix_length_for, usable_addresses

Outbound = Literal["natGateway", "routeTable", "none"]
GATEWAY_SUBNET = "GatewaySubnet"


@dataclass(frozen=True)
class SubnetUse:
    purpose: str
    """In the plural, to complete "a subnet for ..."."""
    delegation: str | None = None
    exclusive: bool = False
    """Nothing of another kind may have an address in the subnet."""
    resides: bool = True
    """False for a firewall that only admits the subnet, and so can be added to any other use."""
    service_endpoints: tuple[str, ...] = ()
    needs_outbound: bool = False
    """It reaches the internet only through a NAT gateway or a route table."""
    smallest: int = SMALLEST_SUBNET
    """As a prefix length."""
    subnet_name: str | None = None
    """The name that Azure demands."""
    takes_security_group: bool = True


# "Virtual network scenarios and resources" in the Container Instances documentation.
CONTAINER_GROUPS = SubnetUse(
    "container groups",
    delegation="Microsoft.ContainerInstance/containerGroups",
    exclusive=True,
    needs_outbound=True,
)
CLUSTER_NODES = SubnetUse("cluster nodes")
# For a cluster of a program's own with API Server VNet Integration, which `KubernetesCluster` does not use.
CLUSTER_API_SERVER = SubnetUse(
    "cluster API servers",
    delegation="Microsoft.ContainerService/managedClusters",
    exclusive=True,
    smallest=28,
)
# The service adds this endpoint itself, for its write-ahead log, and an update must not take it away.
POSTGRES = SubnetUse(
    "PostgreSQL servers",
    delegation="Microsoft.DBforPostgreSQL/flexibleServers",
    exclusive=True,
    service_endpoints=("Microsoft.Storage",),
    smallest=28,
)
VPN_GATEWAY = SubnetUse(
    "VPN gateways", exclusive=True, smallest=27, subnet_name=GATEWAY_SUBNET, takes_security_group=False
)
PRIVATE_ENDPOINTS = SubnetUse("private endpoints")
VAULT_FIREWALL = SubnetUse("vault firewalls", resides=False, service_endpoints=("Microsoft.KeyVault",))
STORAGE_FIREWALL = SubnetUse("storage firewalls", resides=False, service_endpoints=("Microsoft.Storage",))


@dataclass(frozen=True)
class SubnetFacts:
    """A subnet as it is, or as it is going to be."""

    name: str
    ranges: Sequence[IPv4Network]
    delegations: Sequence[str] = ()
    service_endpoints: Sequence[str] = ()
    outbound: Outbound = "none"
    has_security_group: bool = False
    residents: Sequence[str] = ()
    """The ARM types of what its owner has put there, other than through a delegation."""


@dataclass(frozen=True)
class Occupant:
    name: str
    use: SubnetUse
    addresses: int = 0


def plan_subnet(
    name: str,
    address_range: IPv4Network,
    uses: Iterable[SubnetUse],
    *,
    delegation: str | None = None,
    service_endpoints: Iterable[str] = (),
    nat_gateway: bool | None = None,
    has_route_table: bool = False,
    has_security_group: bool = False,
) -> SubnetFacts:
    """The subnet that serves `uses`, with what was asked for outright on top."""
    uses = list(uses)
    if nat_gateway is None:
        nat_gateway = not has_route_table and any(use.needs_outbound for use in uses)
    return SubnetFacts(
        name=next((use.subnet_name for use in uses if use.subnet_name), name),
        ranges=[address_range],
        delegations=[*filter(None, [delegation, *(use.delegation for use in uses)])][:1],
        service_endpoints=sorted(
            {*service_endpoints, *(each for use in uses for each in use.service_endpoints)}
        ),
        outbound="natGateway" if nat_gateway else "routeTable" if has_route_table else "none",
        has_security_group=has_security_group,
    )


def name_clashes(planned: Mapping[str, SubnetFacts]) -> Iterator[tuple[str, str]]:
    first: dict[str, str] = {}
    for entry, subnet in planned.items():
        if (other := first.setdefault(subnet.name.lower(), entry)) != entry:
            yield entry, f"In Azure, it and {other} would both be {subnet.name}. Keep one of them."


def objections(subnet: SubnetFacts, occupants: Iterable[Occupant]) -> Iterator[tuple[Occupant, str]]:
    """Those who cannot join, as they arrive one by one."""
    # The first of each use stands for all of that use, with the sum of their addresses.
    present: dict[SubnetUse, Occupant] = {}
    for newcomer in occupants:
        if reason := objection(subnet, newcomer, list(present.values())):
            yield newcomer, reason
        elif first := present.get(newcomer.use):
            present[newcomer.use] = replace(first, addresses=first.addresses + newcomer.addresses)
        else:
            present[newcomer.use] = newcomer


def objection(subnet: SubnetFacts, newcomer: Occupant, present: Sequence[Occupant]) -> str | None:
    """The first reason why `newcomer` cannot join those `present`, with its fix."""
    reasons = (*_sharing(subnet, newcomer, present), *_set_up(subnet, newcomer.use))
    return next(iter(reasons or _room(subnet, newcomer, present)), None)


def _sharing(subnet: SubnetFacts, newcomer: Occupant, present: Sequence[Occupant]) -> Iterator[str]:
    use = newcomer.use
    if not use.resides:
        return
    for other in present:
        if other.use.resides and other.use != use and (use.exclusive or other.use.exclusive):
            alone = use if use.exclusive else other.use
            yield (
                f"It is shared with {other.name}, but a subnet for {alone.purpose} can hold nothing else. "
                "Give each a subnet of its own."
            )
    if use.delegation and subnet.residents:
        yield (
            f"It holds {', '.join(subnet.residents)}, but a subnet for {use.purpose} can hold nothing else. "
            "Use another subnet."
        )
    if foreign := [each for each in subnet.delegations if each.lower() != (use.delegation or "").lower()]:
        yield f"It is delegated to {foreign[0]}, so it cannot hold {use.purpose}. Use another subnet."


def _set_up(subnet: SubnetFacts, use: SubnetUse) -> Iterator[str]:
    if use.subnet_name and subnet.name != use.subnet_name:
        yield f"A subnet for {use.purpose} must be named {use.subnet_name}."
    if use.resides and not use.subnet_name and subnet.name == GATEWAY_SUBNET:
        yield f"Azure keeps {GATEWAY_SUBNET} for gateways. Give {use.purpose} another subnet."
    if use.delegation and not subnet.delegations:
        yield f"It is not delegated to {use.delegation}. Have its owner delegate it."
    # A resident service adds the endpoints that it needs. A firewall does not.
    held = {each.lower().removesuffix(".global") for each in subnet.service_endpoints}
    for endpoint in () if use.resides else use.service_endpoints:
        if endpoint.lower() not in held:
            yield f"It lacks the {endpoint} service endpoint that {use.purpose} need. Have its owner add it."
    if use.needs_outbound and subnet.outbound == "none":
        yield (
            f"It has no way out, so {use.purpose} in it could not even pull an image. "
            "Give it a NAT gateway, or a route table that leads to a firewall."
        )
    if subnet.has_security_group and not use.takes_security_group:
        yield f"A subnet for {use.purpose} cannot have a security group. Remove it."


def _room(subnet: SubnetFacts, newcomer: Occupant, present: Sequence[Occupant]) -> Iterator[str]:
    use, ranges = newcomer.use, ", ".join(map(str, subnet.ranges))
    if all(each.prefixlen > use.smallest for each in subnet.ranges):
        yield f"{ranges} is too small for {use.purpose}. Use a /{use.smallest} or larger."
    needed = sum(each.addresses for each in (*present, newcomer))
    room = sum(map(usable_addresses, subnet.ranges))
    if needed > room:
        yield (
            f"{ranges} has {room} usable addresses, and {needed} are needed. "
            f"Use a /{prefix_length_for(needed)} or larger."
        )
