"""A virtual network whose subnets are set up for what will use them.

Builds, in this order:
- a guard against replacing the network, and the network;
- one NAT gateway with its public address, if any subnet needs a way out;
- the subnets, one after another.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network
from typing import Any

import pulumi
from pulumi_azure_native import network

from keylatch.azure.access.grants import ScopeGrants
from keylatch.azure.base.names import SECURITY_GROUP, SUBNET, VIRTUAL_NETWORK
from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.network.args import NetworkArgs, SubnetArgs
from keylatch.azure.network.security_rules import SecurityRule, stored_rules
from keylatch.azure.network.subnet import Subnet
from keylatch.azure.resource_group.component import group_and_name, placement_guard
from keylatch.core.cidrs import address_space_problems, parse_address, parse_range, subnet_problems
from keylatch.core.component import Component
from keylatch.core.errors import Refusal
from keylatch.core.guard import Guard
from keylatch.core.names import choices
from keylatch.core.resources import known_in_preview, refusing
from keylatch.rules.subnet_uses import Occupant, SubnetFacts, name_clashes, objections, plan_subnet


@dataclass(frozen=True)
class NetworkContext:
    """What the network has built by the time that it adds its subnets."""

    owner: Component
    guard: Guard
    args: NetworkArgs
    ranges: Mapping[str, IPv4Network]
    virtual_network: network.VirtualNetwork
    nat_gateway: network.NatGateway | None


class NetworkSubnet(Subnet):
    def __init__(
        self,
        entry: str,
        args: SubnetArgs,
        facts: SubnetFacts,
        around: NetworkContext,
        after: Sequence[pulumi.Resource],
    ) -> None:
        super().__init__(
            "keylatch:azure:Subnet",
            entry,
            around.owner.child_options(),
            renamed_from=args.renamed_from,
            prefix=f"{around.owner.pulumi_resource_name}-",
        )
        name = self.pulumi_resource_name
        deployed_id = self.deployed_id(name, "azure-native:network:Subnet")
        self.expected_id = around.guard.unless_replaced(deployed_id)
        self.args, self.facts = args, facts
        self.address_space, self.dns_servers = around.args.address_space, around.args.dns_servers
        self.network_id, self.location = around.virtual_network.id, around.args.resource_group.location

        group_id = args.security_group_id
        if args.security_rules is not None:
            group_id = self._security_group(args.security_rules, around).id
        nat = around.nat_gateway if facts.outbound == "natGateway" else None
        guard = self._guard(deployed_id)
        options = guard.options(*after) if guard else self.child_options(*after)
        self.subnet = network.Subnet(
            name,
            subnet_name=self._names.name if facts.name == entry else facts.name,
            resource_group_name=around.args.resource_group.name,
            virtual_network_name=around.virtual_network.name,
            address_prefix=args.address_prefix,
            delegations=[
                network.DelegationArgs(name=service.replace("/", "."), service_name=service)
                for service in facts.delegations
            ],
            service_endpoints=[
                network.ServiceEndpointPropertiesFormatArgs(service=service)
                for service in facts.service_endpoints
            ],
            nat_gateway=network.SubResourceArgs(id=nat.id) if nat else None,
            route_table=None
            if args.route_table_id is None
            else network.RouteTableArgs(id=args.route_table_id),
            network_security_group=None
            if group_id is None
            else network.NetworkSecurityGroupArgs(id=group_id),
            opts=options.merge(pulumi.ResourceOptions(ignore_changes=self._kept())),
        )
        self.id = self.subnet.id
        self._grants = ScopeGrants(self, self.id)
        self.register_outputs({"id": self.id})

    def _guard(self, deployed_id: str | None) -> Guard | None:
        """Azure changes neither of these under a resident. Once the last has left, the guard goes too."""
        if not any(use.resides for use in self.args.uses):
            return None
        return Guard(
            self,
            self.pulumi_resource_name,
            deployed_id=deployed_id,
            subject=f"the subnet {self.facts.name} while it is in use (add another, and move its users)",
            permanent={
                "addressPrefix": self.args.address_prefix,
                "delegation": next(iter(self.facts.delegations), "none"),
            },
            provider=azure_plugin(self),
        )

    def _kept(self) -> list[str]:
        uses = self.args.uses
        kept = [] if any(use.subnet_name for use in uses) else ["subnetName"]
        # The engine deletes last, and Azure refuses to drop a delegation while its last user still exists.
        if not self.facts.delegations and not any(use.resides for use in uses):
            kept.append("delegations")
        return kept

    def _objection(self, newcomer: Occupant) -> str | None:
        use = newcomer.use
        if use not in self.args.uses and (use.delegation or use.service_endpoints or use.subnet_name):
            return f"It was not set up for {use.purpose}. Add that use to the subnet's `uses`."
        return super()._objection(newcomer)

    def _security_group(
        self, rules: Sequence[SecurityRule], around: NetworkContext
    ) -> network.NetworkSecurityGroup:
        name, group = self.pulumi_resource_name, around.args.resource_group
        with refusing(f"The subnet {self.facts.name}"):
            SECURITY_GROUP.check_entry(name, None)
            stored = stored_rules(rules, around.ranges)
        return network.NetworkSecurityGroup(
            f"{name}-",
            resource_group_name=group.name,
            location=group.location,
            tags=around.args.tags,
            security_rules=[_rule(rule) for rule in stored],
            opts=self.child_options(),
        )


def _rule(rule: SecurityRule) -> network.SecurityRuleArgs:
    return network.SecurityRuleArgs(
        name=rule.name,
        priority=rule.priority,
        access=rule.access.capitalize(),
        direction=rule.direction.capitalize(),
        protocol="*" if rule.protocol == "any" else rule.protocol.capitalize(),
        source_port_range="*",
        **_one_or_many("source_address_prefix", "es", rule.sources),
        **_one_or_many("destination_address_prefix", "es", rule.destinations),
        **_one_or_many("destination_port_range", "s", rule.ports),
    )


def _one_or_many(field: str, plural: str, values: Sequence[object]) -> dict[str, Any]:
    """Azure takes `*` and service tags only in the singular field."""
    return {field: values[0]} if len(values) == 1 else {field + plural: list(values)}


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
            VIRTUAL_NETWORK.check_entry(name, args.name)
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

        around = NetworkContext(self, guard, args, ranges, self.virtual_network, self.nat_gateway)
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
            opts=self.child_options().merge(pulumi.ResourceOptions(ignore_changes=["natGateway"])),
        )

        def ask(address_id: str) -> pulumi.Output[str | None]:
            group_name, address_name = group_and_name(address_id)
            return network.get_public_ip_address_output(
                resource_group_name=group_name,
                public_ip_address_name=address_name,
                opts=pulumi.InvokeOutputOptions(parent=self),
            ).ip_address

        self.outbound_ip = known_in_preview(address, address.ip_address, ask)
        return network.NatGateway(
            f"{name}-outbound-",
            resource_group_name=group.name,
            location=group.location,
            sku=network.NatGatewaySkuArgs(name="Standard"),
            public_ip_addresses=[network.SubResourceArgs(id=address.id)],
            tags=args.tags,
            opts=self.child_options(),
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
