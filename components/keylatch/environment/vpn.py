"""The `vpn` section."""

from keylatch.azure.vpn_gateway import VpnGateway, VpnGatewayArgs
from keylatch.environment.context import Environment, Section
from keylatch.environment.network import NetworkSection
from keylatch.environment.options import entry_tags
from keylatch.environment.resource_group import ResourceGroupSection


class VpnSection(Section):
    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        settings = self.stack.vpn
        assert settings is not None
        args = VpnGatewayArgs(
            resource_group=environment.section(ResourceGroupSection).group,
            subnet=environment.section(NetworkSection).subnet(settings.subnet),
            client_addresses=settings.client_addresses,
            routes=settings.routes,
            sku=settings.sku,
            audience=settings.audience,
            name=settings.name,
            allow_replace=settings.allow_replace,
            tags=entry_tags(self.stack, settings.tags),
        )
        self.gateway = VpnGateway("vpn", args)

    def outputs(self) -> object:
        return {"id": self.gateway.id, "name": self.gateway.name}
