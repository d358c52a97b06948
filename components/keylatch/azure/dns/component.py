"""A private DNS zone: one of the stack's with its links to networks, or a hub's."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi
from pulumi_azure_native import privatedns

from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.base.wire import ById
from keylatch.azure.dns.spec import check_zone, zone_tags
from keylatch.azure.dns.wire import FIND_DNS_ZONE
from keylatch.azure.resource_group.component import ResourceGroup
from keylatch.core.component import Component
from keylatch.core.resources import look_up, refusing, with_dependencies
from keylatch.core.spec import Tags


class DnsZone(Component):
    id: pulumi.Output[str]
    """What uses it waits until the zone is linked."""

    def id_as(self, wanted: pulumi.Input[str], *, by: str) -> pulumi.Output[str]:
        """`id`, once the zone is known to be named `wanted`, or with a leading dot, to end in it."""

        def checked(values: list[str]) -> str:
            with refusing(by):
                check_zone(*values)
            return values[0]

        return pulumi.Output.all(self.id, wanted).apply(checked)


@dataclass(frozen=True, kw_only=True)
class PrivateDnsZoneArgs:
    resource_group: ResourceGroup
    zone_name: pulumi.Input[str]
    networks: Mapping[str, pulumi.Input[str]]
    """The ids of the networks that resolve it, by the names of their links. A network takes only one zone
    of each name."""
    tags: Tags | None = None
    """Those that Azure DNS cannot hold are left out."""


class PrivateDnsZone(DnsZone):
    def __init__(
        self, name: str, args: PrivateDnsZoneArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("keylatch:azure:PrivateDnsZone", name, opts)
        tags = args.tags and zone_tags(args.tags)
        self.zone = privatedns.PrivateZone(
            name,
            private_zone_name=args.zone_name,
            resource_group_name=args.resource_group.name,
            location="global",
            tags=tags,
            opts=self.child_options(),
        )
        # A link cannot be pointed at another network.
        relinked = pulumi.ResourceOptions(replace_on_changes=["virtualNetwork"], delete_before_replace=True)
        self.links = [
            privatedns.VirtualNetworkLink(
                f"{name}/links/{link}",
                virtual_network_link_name=link,
                private_zone_name=self.zone.name,
                resource_group_name=args.resource_group.name,
                location="global",
                virtual_network=privatedns.SubResourceArgs(id=network_id),
                registration_enabled=False,
                tags=tags,
                opts=self.child_options().merge(relinked),
            )
            for link, network_id in args.networks.items()
        ]
        self.id = with_dependencies(self.zone.id, *self.links)
        self.register_outputs({"id": self.id})


class ExistingDnsZone(DnsZone):
    """Its owner links it to the networks that need it, or forwards their queries to it."""

    def __init__(self, name: str, zone_id: str, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("keylatch:azure:ExistingDnsZone", name, opts)
        self.id = pulumi.Output.from_input(look_up(FIND_DNS_ZONE, ById(id=zone_id), azure_plugin(self)).id)
        self.register_outputs({})
