"""The `vpn` section."""

from collections.abc import Iterable

from keylatch.rules import vpn
from keylatch.rules.cidrs import parse_range
from keylatch.rules.references import SUBNET_TYPE, ArmId, Local
from keylatch.rules.subnet_uses import VPN_GATEWAY
from keylatch.settings.address_fields import AddressRange
from keylatch.settings.base import Model
from keylatch.settings.fields import Guid, Ref, Tags
from keylatch.settings.findings import KeyPath
from keylatch.settings.place import Place
from keylatch.settings.subnet_needs import SubnetNeed
from keylatch.settings.tags import check_azure_tags


class VpnSettings(Model):
    """A point-to-site OpenVPN gateway whose users sign in with Microsoft Entra."""

    cloud = "azure"

    subnet: Ref
    """A subnet of /27 or larger for the gateway alone. In Azure it is named GatewaySubnet."""
    client_addresses: AddressRange = vpn.DEFAULT_CLIENT_ADDRESSES
    """The range that clients get their addresses from, outside the network's."""
    routes: tuple[AddressRange, ...] = ()
    """What clients send through the tunnel, beside the network's own ranges."""
    sku: vpn.Sku = "VpnGw1AZ"
    """Its size. A change to a size that its generation lacks replaces the gateway."""
    audience: Guid | None = None
    """The client id of an application that limits who connects. Left out: anyone in the tenant may."""
    name: str | None = None
    """Its name in Azure. Left out: `vpn` and a random suffix."""
    allow_replace: bool = False
    """Lets an edit replace the gateway, which voids every client's profile."""
    tags: Tags = {}
    """Added to the stack's tags."""

    def subnet_needs(self, path: KeyPath) -> Iterable[SubnetNeed]:
        yield SubnetNeed(self.subnet, VPN_GATEWAY, (*path, "subnet"), "the VPN gateway")

    def check(self, at: Place) -> None:
        check_azure_tags(self.tags, at / "tags")
        with (at / "name").checking():
            vpn.GATEWAY.check_entry(at.entry, self.name)
        subnet = self.subnet.target
        if isinstance(subnet, ArmId) and subnet.is_a(SUBNET_TYPE) and at.to(("resourceGroup",)).is_intact:
            with (at / "subnet").checking():
                vpn.check_group(subnet, at.stack.resource_group.existing_name)
        network = at.stack.network if isinstance(subnet, Local) else None
        reachable = [*map(parse_range, (*(network.address_space if network else ()), *self.routes))]
        for problem in vpn.client_address_problems(parse_range(self.client_addresses), reachable):
            (at / "clientAddresses").refuse(problem)
