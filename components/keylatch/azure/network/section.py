"""The `network` section, and the existing subnets that other sections name."""

from typing import TYPE_CHECKING

from keylatch.azure.network.args import NetworkArgs, SubnetArgs
from keylatch.azure.network.spec import (
    NETWORK,
    NETWORK_ENTRY,
    NetworkSettings,
    SubnetSettings,
    resolve_subnet,
    subnet_uses,
)
from keylatch.azure.network.subnet import ExistingSubnet, ExistingSubnetArgs, Subnet
from keylatch.azure.resource_group.section import ResourceGroupSection
from keylatch.core.references import Reference
from keylatch.rules.subnet_uses import SubnetUse
from keylatch.stack.resolve import OwnEntry
from keylatch.stack.section import Existing, Section, Sections, entry_tags

if TYPE_CHECKING:
    from keylatch.azure.network.component import Network


class NetworkSection(Section):
    key = NETWORK
    built: "Network | None"

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self._existing = Existing(self.stack, _existing)
        settings = self.stack[NETWORK]
        self.built = self._create(settings) if settings else None

    def subnet(self, reference: Reference) -> Subnet:
        found = resolve_subnet(self.stack, reference)
        if isinstance(found, OwnEntry):
            assert self.built is not None
            return self.built.subnet(found.entry)
        return self._existing.get(found)

    def outputs(self) -> object:
        if (network := self.built) is None:
            return None
        subnets = {entry: {"id": subnet.id} for entry, subnet in network.subnets.items()}
        way_out = {} if network.outbound_ip is None else {"outboundIp": network.outbound_ip}
        return {"id": network.id, "name": network.name, "subnets": subnets, **way_out}

    def _create(self, settings: NetworkSettings) -> "Network":
        # The provider's network module takes seconds to load, and existing subnets do without it.
        from keylatch.azure.network.component import Network

        uses = subnet_uses(self.stack)
        args = NetworkArgs(
            resource_group=self.sections.section(ResourceGroupSection).built,
            name=settings.name,
            address_space=settings.address_space,
            dns_servers=settings.dns_servers,
            subnets={
                entry: self._subnet_args(subnet, uses[entry]) for entry, subnet in settings.subnets.items()
            },
            allow_replace=settings.allow_replace,
            tags=entry_tags(self.stack, settings.tags),
        )
        return Network(NETWORK_ENTRY, args)

    def _subnet_args(self, settings: SubnetSettings, uses: list[SubnetUse]) -> SubnetArgs:
        rules = settings.security_rules
        return SubnetArgs(
            address_prefix=settings.address_prefix,
            uses=uses,
            delegation=settings.delegation,
            service_endpoints=settings.service_endpoints,
            nat_gateway=settings.nat_gateway,
            route_table_id=settings.route_table,
            security_rules=None if rules is None else [each.rule for each in rules],
            security_group_id=settings.security_group,
            renamed_from=settings.renamed_from,
        )


def _existing(name: str, subnet_id: str, external: bool) -> ExistingSubnet:
    return ExistingSubnet(name, ExistingSubnetArgs(id=subnet_id, external_grants=external))
