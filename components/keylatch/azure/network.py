"""A virtual network whose subnets are set up for what will use them.

Builds, in this order:
- a guard against replacing the network, and the network;
- one NAT gateway with its public address, if any subnet needs a way out;
- the subnets, one after another.
"""

from collections.abc import Mapping
from ipaddress import IPv4Network

import pulumi
from pulumi_azure_native import network

from keylatch.azure.network_args import NetworkArgs, SubnetArgs
from keylatch.azure.network_subnet import NetworkSubnet, Surroundings
from keylatch.azure.placement import group_and_name, placement_guard
from keylatch.azure.subnet import Subnet
from keylatch.resources.base import refusing, steady
from keylatch.resources.component import Component
from keylatch.rules.cidrs import address_space_problems, parse_address, parse_range, subnet_problems
from keylatch.rules.names import choices
from keylatch.rules.refusal import Refusal
from keylatch.rules.resource_names import NETWORK, SUBNET
from keylatch.rules.subnet_uses import Occupant, SubnetFacts, name_clashes, objections, plan_subnet

__all__ = ["Network", "NetworkArgs", "SubnetArgs"]

_NETWORK = "azure-native:network:VirtualNetwork"


class Network(Component):
    id: pulumi.Output[str]
    name: pulumi.Output[str]
    outbound_ip: pulumi.Output[str | None] | None = None
    """The NAT gateway's public address, for other people's firewalls."""

    def __init__(self, name: str, args: NetworkArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("keylatch:azure:Network", name, opts)
        name = self.pulumi_resource_name
        with refusing(f"The network {name}"):
            NETWORK.check_entry(name, args.name)
            ranges = _ranges(args)
            planned = _plan(args, ranges)

        guard = placement_guard(
            self,
            args.resource_group,
            deployed_id=self.deployed_id(f"{name}-", _NETWORK),
            noun="network",
            contents="subnets, and all that is in them,",
            name=args.name,
            allow_replace=args.allow_replace,
        )
        # `subnets` is left out: given at all, it would overwrite those that are made as resources.
        self.virtual_network = network.VirtualNetwork(
            f"{name}-",
            virtual_network_name=args.name,
            resource_group_name=args.resource_group.name,
            location=args.resource_group.location,
            address_space=network.AddressSpaceArgs(address_prefixes=list(args.address_space)),
            dhcp_options=network.DhcpOptionsArgs(dns_servers=list(args.dns_servers)),
            tags=args.tags,
            opts=guard.options(),
        )
        self.id, self.name = self.virtual_network.id, self.virtual_network.name
        needs_nat = any(facts.outbound == "natGateway" for facts in planned.values())
        self.nat_gateway = self._nat_gateway(name, args) if needs_nat else None

        around = Surroundings(self, guard, args, ranges, self.virtual_network, self.nat_gateway)
        self.subnets: dict[str, NetworkSubnet] = {}
        for entry, subnet in args.subnets.items():
            # A network takes one write at a time, and the provider retries a collision only three times.
            earlier = [made.subnet for made in self.subnets.values()]
            self.subnets[entry] = NetworkSubnet(entry, subnet, planned[entry], around, earlier)
        self.register_outputs({"id": self.id})

    def subnet(self, name: str) -> Subnet:
        if name not in self.subnets:
            hint = choices(name, self.subnets)
            raise pulumi.RunError(f"The network {self.pulumi_resource_name} has no subnet {name}. {hint}")
        return self.subnets[name]

    def _nat_gateway(self, name: str, args: NetworkArgs) -> network.NatGateway:
        group = args.resource_group
        address = network.PublicIPAddress(
            f"{name}-outbound-",
            resource_group_name=group.name,
            location=group.location,
            sku=network.PublicIPAddressSkuArgs(name="Standard"),
            public_ip_allocation_method="Static",
            tags=args.tags,
            # Azure fills this in once the gateway has the address, and a refresh takes that for drift.
            opts=self.child().merge(pulumi.ResourceOptions(ignore_changes=["natGateway"])),
        )

        def ask(address_id: str) -> pulumi.Output[str | None]:
            group_name, address_name = group_and_name(address_id)
            return network.get_public_ip_address_output(
                resource_group_name=group_name,
                public_ip_address_name=address_name,
                opts=pulumi.InvokeOutputOptions(parent=self),
            ).ip_address

        self.outbound_ip = steady(address, address.ip_address, ask)
        return network.NatGateway(
            f"{name}-outbound-",
            resource_group_name=group.name,
            location=group.location,
            sku=network.NatGatewaySkuArgs(name="Standard"),
            public_ip_addresses=[network.SubResourceArgs(id=address.id)],
            tags=args.tags,
            opts=self.child(),
        )


def _ranges(args: NetworkArgs) -> dict[str, IPv4Network]:
    if isinstance(args.address_space, str):
        raise Refusal(f"`address_space` is a list. Write [{args.address_space!r}].")
    space = [parse_range(each) for each in args.address_space]
    ranges = {entry: parse_range(subnet.address_prefix) for entry, subnet in args.subnets.items()}
    for server in args.dns_servers:
        parse_address(server)
    problems = [
        *address_space_problems(space),
        *(f"The subnet {entry}: {problem}" for entry, problem in subnet_problems(space, ranges)),
    ]
    if problems:
        raise Refusal(" ".join(problems))
    return ranges


def _plan(args: NetworkArgs, ranges: Mapping[str, IPv4Network]) -> dict[str, SubnetFacts]:
    planned = {}
    for entry, subnet in args.subnets.items():
        SUBNET.check(entry)
        if subnet.security_rules is not None and subnet.security_group_id is not None:
            raise Refusal(f"The subnet {entry} takes `security_rules` or `security_group_id`, not both.")
        planned[entry] = plan_subnet(
            entry,
            ranges[entry],
            subnet.uses,
            delegation=subnet.delegation,
            service_endpoints=subnet.service_endpoints,
            nat_gateway=subnet.nat_gateway,
            has_route_table=subnet.route_table_id is not None,
            has_security_group=subnet.security_rules is not None or subnet.security_group_id is not None,
        )
        for occupant, reason in objections(
            planned[entry], [Occupant(use.purpose, use) for use in subnet.uses]
        ):
            raise Refusal(f"The subnet {entry} cannot serve {occupant.name}. {reason}")
    for entry, reason in name_clashes(planned):
        raise Refusal(f"The subnet {entry}: {reason}")
    return planned
