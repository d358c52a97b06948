"""A subnet that another team owns. It is looked up with Reader, checked for each use, and never changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network

import pulumi

from keylatch.azure.access.grants import Grant, ScopeGrants
from keylatch.azure.access.principal import Identity
from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.base.wire import ById
from keylatch.azure.network.wire import FIND_SUBNET
from keylatch.azure.roles import JOIN_SUBNET
from keylatch.core.azure_clouds import location_name
from keylatch.core.component import Component
from keylatch.core.resources import look_up
from keylatch.rules.subnet_uses import Occupant, Outbound, SubnetFacts, SubnetUse, objection


class Subnet(Component):
    id: pulumi.Output[str]
    network_id: pulumi.Output[str]
    location: pulumi.Output[str]
    expected_id: pulumi.Input[str]
    """For the guards of what is in it: see `Forecast`."""
    facts: SubnetFacts
    address_space: Sequence[str]
    """The whole network's."""
    dns_servers: Sequence[str]
    """The network's. Container groups do not inherit them."""
    _grants: ScopeGrants

    def __init__(
        self,
        token: str,
        name: str,
        opts: pulumi.ResourceOptions | None,
        *,
        renamed_from: str | None = None,
        prefix: str = "",
    ) -> None:
        super().__init__(token, name, opts, renamed_from=renamed_from, prefix=prefix)
        self._occupants: list[Occupant] = []
        self.container_groups: list[pulumi.CustomResource] = []
        """Those declared in it so far. Each waits for the one before."""

    @property
    def address_prefixes(self) -> list[str]:
        return [str(each) for each in self.facts.ranges]

    @property
    def outbound(self) -> Outbound:
        return self.facts.outbound

    def use_for(
        self, use: SubnetUse, *, by: str, addresses: int = 0, location: pulumi.Input[str] | None = None
    ) -> pulumi.Output[str]:
        """The id to send, once it is known that the subnet can take `by` beside its other users."""
        newcomer = Occupant(by, use, addresses)
        if reason := self._objection(newcomer):
            raise self._refusal(by, reason)
        self._occupants.append(newcomer)
        if location is None or not use.resides:
            return self.id

        def nearby(values: list[str]) -> None:
            here, wanted, network_id, subscription_id = values
            if location_name(here) != location_name(wanted):
                raise self._refusal(by, f"It is in {here}, not {wanted}. Use a subnet in {wanted}.")
            if network_id.split("/")[2].lower() != subscription_id.lower():
                raise self._refusal(by, f"It is in another subscription. Use one in {subscription_id}.")

        subscription_id = azure_plugin(self).selector("subscription_id")
        checked = pulumi.Output.all(self.location, location, self.network_id, subscription_id).apply(nearby)
        return pulumi.Output.all(self.id, checked).apply(lambda both: str(both[0]))

    def grant_network_contributor(self, identity: Identity) -> Grant:
        """On this subnet alone: what a cluster needs in order to put nodes and load balancers in it."""
        return self._grants.grant(identity, JOIN_SUBNET)

    def _objection(self, newcomer: Occupant) -> str | None:
        return objection(self.facts, newcomer, self._occupants)

    def _refusal(self, by: str, reason: str) -> pulumi.RunError:
        return pulumi.RunError(f"The subnet {self.facts.name} cannot serve {by}. {reason}")


@dataclass(frozen=True, kw_only=True)
class ExistingSubnetArgs:
    id: str
    external_grants: bool = False
    """Its owner grants. The stack then only waits, and says which grant is missing."""


class ExistingSubnet(Subnet):
    def __init__(
        self, name: str, args: ExistingSubnetArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("keylatch:azure:ExistingSubnet", name, opts)
        found = look_up(FIND_SUBNET, ById(id=args.id), azure_plugin(self))
        self.id = pulumi.Output.from_input(found.id)
        self.expected_id = found.id.lower()
        self.network_id = pulumi.Output.from_input(found.network_id)
        self.location = pulumi.Output.from_input(found.location)
        self.address_space, self.dns_servers = found.address_space, found.dns_servers
        self.facts = SubnetFacts(
            name=found.id.rpartition("/")[2],
            ranges=[IPv4Network(each) for each in found.address_prefixes],
            delegations=found.delegations,
            service_endpoints=found.service_endpoints,
            outbound=found.outbound,
            has_security_group=found.has_security_group,
            residents=found.residents,
        )
        self._grants = ScopeGrants(self, self.id, external=args.external_grants)
        self.register_outputs({})
