import pulumi
import pytest

from keylatch.testing import deploy

HUB = "/subscriptions/5d3c1f0a-8a6e-4b7d-9c21-0e4f6a7b8c9d/resourceGroups/hub/providers/Microsoft.Network"
NETWORK = {"addressSpace": "10.1.0.0/16", "subnets": {"endpoints": "10.1.0.0/24", "apps": "10.1.1.0/24"}}


def deploy_vaults(config=None, **vaults):
    stack = {"azure-native:location": "eastus2", "platform:network": NETWORK, "platform:vaults": vaults}
    return deploy(stack | (config or {}))


def test_an_endpoint_closes_the_public_address_and_comes_before_the_objects():
    stack = deploy_vaults(app={"privateEndpoint": "endpoints", "keys": {"data": {}}})
    vault = stack.resource(kind="Vault")
    assert vault.inputs["properties"]["publicNetworkAccess"] == "Disabled"
    endpoint = stack.resource(kind="PrivateEndpoint")
    assert endpoint.inputs["privateLinkServiceConnections"] == [
        {"name": "vault", "privateLinkServiceId": vault.id, "groupIds": ["vault"]}
    ]
    stack.resource("app/keys/data").assert_waits_for(
        stack.resource(kind="PrivateDnsZoneGroup"), stack.resource(kind="VirtualNetworkLink")
    )


def test_a_firewall_beside_it_keeps_the_public_address_for_those_listed():
    firewall = {"allowIps": ["20.30.40.50"], "allowSubnets": ["apps"]}
    stack = deploy_vaults(app={"privateEndpoint": "endpoints", "firewall": firewall})
    properties = stack.resource(kind="Vault").inputs["properties"]
    [apps] = [each for each in stack.resources("azure-native:network:Subnet") if each.id.endswith("/apps")]
    assert (properties["publicNetworkAccess"], properties["networkAcls"]["defaultAction"]) == (
        "Enabled",
        "Deny",
    )
    assert properties["networkAcls"]["virtualNetworkRules"] == [{"id": apps.id.lower()}]
    assert apps.inputs["serviceEndpoints"] == [{"service": "Microsoft.KeyVault"}]


@pytest.mark.parametrize(
    ("config", "zone"),
    [
        ({}, "privatelink.vaultcore.azure.net"),
        (
            {"azure-native:environment": "usgovernment", "azure-native:location": "usgovvirginia"},
            "privatelink.vaultcore.usgovcloudapi.net",
        ),
    ],
)
def test_vaults_share_the_one_zone_of_their_cloud(config, zone):
    stack = deploy_vaults(config, one={"privateEndpoint": "endpoints"}, two={"privateEndpoint": "apps"})
    stack.resource(kind="PrivateZone").assert_inputs(privateZoneName=zone)
    assert len(stack.resources("VirtualNetworkLink")) == 1
    assert len(stack.resources("PrivateDnsZoneGroup")) == 2


def test_a_hubs_zone_is_used_and_not_linked():
    zone = f"{HUB}/privateDnsZones/privatelink.vaultcore.azure.net"
    stack = deploy_vaults(app={"privateEndpoint": {"subnet": "endpoints", "dnsZone": zone}})
    assert stack.resource(kind="PrivateDnsZoneGroup").inputs["privateDnsZoneConfigs"] == [
        {"name": "vault", "privateDnsZoneId": zone}
    ]
    assert stack.resources("VirtualNetworkLink") == []


def test_external_dns_gets_no_record():
    stack = deploy_vaults(app={"privateEndpoint": {"subnet": "endpoints", "dnsZone": "external"}})
    assert [each.kind for each in stack.resources("Private*")] == ["PrivateEndpoint"]


@pytest.mark.parametrize(
    ("vault", "cause"),
    [
        (
            {
                "privateEndpoint": {
                    "subnet": "apps",
                    "dnsZone": f"{HUB}/privateDnsZones/privatelink.vault.azure.net",
                }
            },
            "Give a zone named privatelink.vaultcore.azure.net",
        ),
        ({"privateEndpoint": "endpoint"}, "Did you mean 'endpoints'"),
        (
            {"privateEndpoint": "apps", "certificates": {"tls": {"dnsNames": ["a.example.com"]}}},
            r"not certificates.*runsInside",
        ),
    ],
)
def test_what_cannot_work_is_refused(vault, cause):
    with pytest.raises(pulumi.RunError, match=cause):
        deploy_vaults(app=vault)
