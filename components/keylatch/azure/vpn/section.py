"""The `vpn` section."""

from keylatch.azure.network.section import NetworkSection
from keylatch.azure.resource_group.section import ResourceGroupSection
from keylatch.azure.vpn.component import VpnGateway, VpnGatewayArgs
from keylatch.azure.vpn.spec import VPN, VpnSettings
from keylatch.stack.section import Section, Sections, entry_tags


class VpnSection(Section):
    key = VPN
    built: VpnGateway | None

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        settings = self.stack[VPN]
        self.built = self._create(settings) if settings else None

    def _create(self, settings: VpnSettings) -> VpnGateway:
        sections = self.sections
        args = VpnGatewayArgs(
            resource_group=sections.section(ResourceGroupSection).built,
            subnet=sections.section(NetworkSection).subnet(settings.subnet),
            client_addresses=settings.client_addresses,
            routes=settings.routes,
            sku=settings.sku,
            audience=settings.audience,
            name=settings.name,
            allow_replace=settings.allow_replace,
            tags=entry_tags(self.stack, settings.tags),
        )
        return VpnGateway("vpn", args)

    def outputs(self) -> object:
        return self.built and {"id": self.built.id, "name": self.built.name}
