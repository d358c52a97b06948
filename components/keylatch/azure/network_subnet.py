"""A subnet of a `Network`.

Builds: its security group if it has rules, a guard if anything lives in it, and the subnet.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network
from typing import Any

import pulumi
from pulumi_azure_native import network

from keylatch.azure.network_args import NetworkArgs, SubnetArgs
from keylatch.azure.scope_grants import ScopeGrants
from keylatch.azure.subnet import Subnet
from keylatch.resources.azure_provider import azure_plugin
from keylatch.resources.base import refusing
from keylatch.resources.component import Component
from keylatch.resources.guard import Guard
from keylatch.rules.resource_names import SECURITY_GROUP
from keylatch.rules.security_rules import SecurityRule, stored_rules
from keylatch.rules.subnet_uses import Occupant, SubnetFacts


@dataclass(frozen=True)
class Surroundings:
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
        around: Surroundings,
        after: Sequence[pulumi.Resource],
    ) -> None:
        super().__init__(
            "keylatch:azure:Subnet",
            entry,
            around.owner.child(),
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
        options = guard.options(*after) if guard else self.child(*after)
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
        self, rules: Sequence[SecurityRule], around: Surroundings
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
            opts=self.child(),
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
