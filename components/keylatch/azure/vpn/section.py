"""The `vpn` section."""

from keylatch.azure.network.section import NetworkSection
from keylatch.azure.resource_group.section import placed
from keylatch.azure.vpn.component import VpnGateway, VpnGatewayArgs
from keylatch.azure.vpn.spec import VPN, VpnSettings
from keylatch.stack.section import Section, Sections


class VpnSection(Section):
    key = VPN
    built: VpnGateway | None

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        settings = self.stack[VPN]
        self.built = self._create(settings) if settings else None

    def _create(self, settings: VpnSettings) -> VpnGateway:
        in_group = placed(self.sections, settings.tags)
        subnet = self.sections.section(NetworkSection).subnet(settings.subnet)
        args = VpnGatewayArgs.from_settings(settings, **in_group, subnet=subnet)
        return VpnGateway("vpn", args)

    def outputs(self) -> object:
        return self.built and {"id": self.built.id, "name": self.built.name}
