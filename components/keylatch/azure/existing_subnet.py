"""A subnet that another team owns. It is looked up with Reader, checked for each use, and never changed."""

from dataclasses import dataclass
from ipaddress import IPv4Network

import pulumi

from keylatch.azure.scope_grants import ScopeGrants
from keylatch.azure.subnet import Subnet
from keylatch.resources.azure_provider import azure_plugin
from keylatch.resources.base import look_up
from keylatch.rules.subnet_uses import SubnetFacts
from keylatch.schema.foundations import FIND_SUBNET, ById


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
