"""The point-to-site VPN gateway."""

from keylatch.core.catalog import Feature

FEATURE = Feature(
    section="keylatch.azure.vpn.spec:VPN",
    builder="keylatch.azure.vpn.section:VpnSection",
    wire="keylatch.azure.vpn.wire",
    handlers={
        "keylatch:azure:findVpnGateway": "keylatch.azure.vpn.handlers:FindVpnGateway",
    },
    mocks="keylatch.azure.vpn.mocks",
    facts="keylatch.azure.vpn.facts:FACTS",
)
