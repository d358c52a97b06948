"""The `network` section."""

from collections import defaultdict
from collections.abc import Iterable
from ipaddress import IPv4Network
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from keylatch.azure.base import names as resource_names
from keylatch.azure.base.spec import check_azure_tags
from keylatch.azure.network.needs import SubnetNeed, all_subnet_needs
from keylatch.azure.network.security_rules import Protocol, SecurityRule, stored_rules
from keylatch.core.cidrs import address_space_problems, subnet_problems
from keylatch.core.fields import Address, AddressRange, arm_id_of, named, one_or_many
from keylatch.core.findings import NoSuchEntry
from keylatch.core.names import NameRule
from keylatch.core.references import SUBNET_TYPE, ArmId, Local, Reference
from keylatch.core.spec import Entry, Tags
from keylatch.rules.subnet_uses import Occupant, SubnetFacts, SubnetUse, name_clashes, objections, plan_subnet
from keylatch.stack.model import Settings, Stack, StackContext, optional
from keylatch.stack.resolve import OwnEntry, resolve_azure

NETWORK_ENTRY = "network"
"""What the stack's one network is called in Pulumi's state, and how its name in Azure begins."""

_DELEGATION = NameRule("delegation", r"\w+(\.\w+)+/\w+", "a resource type, like Microsoft.Web/serverFarms")
_ENDPOINT = NameRule("service endpoint", r"Microsoft(\.\w+)+", "a service's name, like Microsoft.Sql")

Addresses = Annotated[tuple[str, ...], one_or_many(str)]


class SecurityRuleSettings(Settings):
    """One rule of a subnet's security group. Azure's default rules follow the last."""

    name: Annotated[str, AfterValidator(resource_names.SECURITY_RULE.check)]
    """Its name in the group."""
    sources: Addresses
    """Addresses, ranges and names of subnets; or one service tag such as `Internet`; or `"*"`."""
    ports: Annotated[tuple[int | str, ...], one_or_many(int | str)]
    """Destination ports and ranges such as `8000-8080`, or `"*"`."""
    destinations: Addresses = ("*",)
    """Written like `sources`."""
    access: Literal["allow", "deny"] = "allow"
    """What happens to traffic that matches."""
    direction: Literal["inbound", "outbound"] = "inbound"
    """Into the subnet, or out of it."""
    protocol: Protocol = "tcp"
    """`icmp` needs `ports: "*"`."""
    priority: int | None = None
    """100 to 4096, and the lowest is tried first. Default: just after the rule before it."""

    @property
    def rule(self) -> SecurityRule:
        return SecurityRule(**dict(self))


class SubnetSettings(Entry, Settings):
    """A subnet, or just its range. Its delegation, service endpoints and way out follow from what uses it."""

    shorthand = "address_prefix"

    address_prefix: AddressRange
    """Its range, like `10.1.4.0/24`. Azure keeps five of the addresses."""
    delegation: Annotated[str, named(_DELEGATION)] | None = None
    """For a service outside this file, like `Microsoft.Web/serverFarms`. Default: what its use needs."""
    service_endpoints: tuple[Annotated[str, named(_ENDPOINT)], ...] = ()
    """Beside those that its use needs, like `Microsoft.Sql`."""
    nat_gateway: bool | None = None
    """Whether it goes out through the network's NAT gateway. Default: if its use needs a way out."""
    route_table: Annotated[str, arm_id_of("Microsoft.Network/routeTables")] | None = None
    """The ARM id of a route table of your own, which then counts as the way out. Default: Azure's routes."""
    security_rules: tuple[SecurityRuleSettings, ...] | None = Field(default=None, max_length=1000)
    """Gives it a security group with these rules, in this order. Default: no group."""
    security_group: Annotated[str, arm_id_of("Microsoft.Network/networkSecurityGroups")] | None = None
    """The ARM id of a security group of your own, in place of `securityRules`. Default: none."""

    def plan(self, entry: str, uses: Iterable[SubnetUse]) -> SubnetFacts:
        return plan_subnet(
            entry,
            IPv4Network(self.address_prefix),
            uses,
            delegation=self.delegation,
            service_endpoints=self.service_endpoints,
            nat_gateway=self.nat_gateway,
            has_route_table=self.route_table is not None,
            has_security_group=self.security_rules is not None or self.security_group is not None,
        )

    def check_in_stack(self, at: StackContext) -> None:
        with at.checking():
            resource_names.SUBNET.check(at.entry)
            if self.security_rules is not None:
                resource_names.SECURITY_GROUP.check_entry(f"{NETWORK_ENTRY}-{at.entry}", None)
        if self.security_rules is not None and self.security_group:
            at.refuse("`securityRules` makes a group and `securityGroup` uses one that is there. Keep one.")


class NetworkSettings(Settings):
    """A virtual network."""

    cloud = "azure"

    address_space: Annotated[tuple[AddressRange, ...], one_or_many(str)]
    """Its range, like `10.1.0.0/16`, or several."""
    subnets: dict[str, SubnetSettings] = {}
    """Its subnets."""
    dns_servers: Annotated[tuple[Address, ...], one_or_many(str), Field(max_length=20)] = ()
    """DNS servers of your own. Default: Azure's."""
    name: Annotated[str, AfterValidator(resource_names.VIRTUAL_NETWORK.check)] | None = None
    """Its name in Azure. Default: `network` and a random suffix."""
    allow_replace: bool = False
    """Lets an edit replace the network, and with it all that is in its subnets."""
    tags: Tags = {}
    """Added to the stack's tags."""

    def check_in_stack(self, at: StackContext) -> None:
        check_azure_tags(self.tags, at / "tags")
        space = [IPv4Network(each) for each in self.address_space]
        ranges = {entry: IPv4Network(subnet.address_prefix) for entry, subnet in self.subnets.items()}
        for problem in address_space_problems(space):
            (at / "addressSpace").refuse(problem)
        uses = subnet_uses(at.stack)
        planned = {entry: subnet.plan(entry, uses[entry]) for entry, subnet in self.subnets.items()}
        for entry, problem in (*subnet_problems(space, ranges), *name_clashes(planned)):
            (at / "subnets" / entry).refuse(problem)
        # A rule may name a subnet that was set aside.
        for entry, subnet in self.subnets.items() if (at / "subnets").has_no_errors else ():
            with (at / "subnets" / entry / "securityRules").checking():
                stored_rules([each.rule for each in subnet.security_rules or ()], ranges)


NETWORK = optional("network", NetworkSettings, "A virtual network and its subnets.")


def _own_subnets(stack: Stack) -> dict[str, SubnetSettings]:
    network = stack[NETWORK]
    return network.subnets if network else {}


def resolve_subnet(stack: Stack, reference: Reference) -> "OwnEntry[SubnetSettings] | ArmId":
    if stack[NETWORK] is None and isinstance(reference.target, Local):
        raise NoSuchEntry(
            f"This stack has no `network` to hold the subnet {str(reference)!r}. "
            "Add one, or give the ARM id of an existing subnet.",
            "network",
        )
    subnets = _own_subnets(stack)
    return resolve_azure(reference, subnets, "subnets", SUBNET_TYPE)


def subnet_uses(stack: Stack) -> dict[str, list[SubnetUse]]:
    """For all of the stack's own subnets at once, since it takes a walk through the whole file."""
    uses: dict[object, dict[SubnetUse, None]] = defaultdict(dict)
    for need in all_subnet_needs(stack):
        uses[need.reference.target][need.use] = None
    return {entry: list(uses[Local((entry,))]) for entry in _own_subnets(stack)}


def check_subnet_needs(at: StackContext) -> None:
    """An existing subnet is checked at preview instead, when it has been looked up."""
    sharing: dict[str, list[SubnetNeed]] = defaultdict(list)
    for need in all_subnet_needs(at.stack):
        with at.to(need.path).checking():
            found = resolve_subnet(at.stack, need.reference)
            if isinstance(found, OwnEntry) and (at / "network" / "subnets" / found.entry).has_no_errors:
                sharing[found.entry].append(need)
    uses = subnet_uses(at.stack) if sharing else {}
    for entry, needs in sharing.items():
        planned = _own_subnets(at.stack)[entry].plan(entry, uses[entry])
        paths = {Occupant(need.by, need.use, need.addresses): need.path for need in needs}
        for occupant, reason in objections(planned, paths):
            at.to(paths[occupant]).refuse(f"The subnet {entry!r} cannot serve {occupant.name}. {reason}")
