"""A stack with a server and a VPN gateway, and a server made behind the plugin's back."""

from keylatch.azure import Network, SubnetUse
from keylatch_sandbox.azure.services.postgres import SERVERS, accepts
from tests.support.estate import put_group

DBAS = {"id": "3f1c0e52-7d4b-4c1a-9a55-0b6e2f8d9c11", "type": "Group"}
NETWORK = {"addressSpace": "10.1.0.0/16", "subnets": {"data": "10.1.5.0/28", "gateway": "10.1.255.0/27"}}
VAULTS = {"app": {"keys": {"data": {"size": 2048}}, "secrets": {"db-password": {"generate": {}}}}}
SERVER = {
    "subnet": "data",
    "encryptionKey": "app/data",
    "password": "app/db-password",
    "administrators": {"dbas": DBAS, "migrations": "migrator"},
    "databases": {"shop": {}, "audit": {"name": "audit_log"}},
    "parameters": {"azure.extensions": "PGCRYPTO", "log_connections": True},
}


def with_server(**settings):
    """A setting given as None is left out."""
    server = {key: value for key, value in (SERVER | settings).items() if value is not None}
    return {
        "azure-native:location": "eastus2",
        "platform:network": NETWORK,
        "platform:vaults": VAULTS,
        "platform:identities": {"migrator": {}},
        "platform:postgres": {"main": server},
    }


def server_subnet(group):
    network = Network("net", resource_group=group, address_space=["10.1.0.0/16"])
    return network.add_subnet("data", "10.1.5.0/28", uses=[SubnetUse.POSTGRES])


def with_gateway(**settings):
    return {
        "azure-native:location": "eastus2",
        "platform:network": NETWORK,
        "platform:vpn": {"subnet": "gateway", **settings},
    }


def signs_in(azure, server_id, password):
    return accepts(azure.world.find(server_id), "pgadmin", password)


def make_network(azure):
    """The ids of a resource group, and of a subnet for servers and one for a gateway in it."""
    group = put_group(azure)
    network = f"{group}/providers/Microsoft.Network/virtualNetworks/net"
    location = azure.world.endpoints.default_location
    space = {"addressSpace": {"addressPrefixes": ["10.1.0.0/16"]}}
    azure.arm("PUT", network, {"location": location, "properties": space})
    delegations = [{"name": "postgres", "properties": {"serviceName": SERVERS}}]
    subnets = {
        "data": {"addressPrefix": "10.1.5.0/28", "delegations": delegations},
        "GatewaySubnet": {"addressPrefix": "10.1.255.0/27"},
    }
    made = [azure.arm("PUT", f"{network}/subnets/{name}", {"properties": it}) for name, it in subnets.items()]
    return group, *(subnet["id"] for subnet in made)


def server_body(azure, **properties):
    """The id and the body of a server that Azure would accept, with its network and zone in place."""
    group, subnet, _ = make_network(azure)
    zone = f"{group}/providers/Microsoft.Network/privateDnsZones/shop.postgres.database.azure.com"
    azure.arm("PUT", zone, {"location": "global"})
    usual = {
        "version": "17",
        "storage": {"storageSizeGB": 32},
        "network": {"delegatedSubnetResourceId": subnet, "privateDnsZoneArmResourceId": zone},
        "authConfig": {"activeDirectoryAuth": "Enabled", "passwordAuth": "Disabled"},
    }
    sku = {"name": "Standard_B1ms", "tier": "Burstable"}
    body = {"location": "eastus2", "sku": sku, "tags": {"team": "shop"}, "properties": usual | properties}
    return f"{group}/providers/{SERVERS}/main", body


def gateway_body(azure, zones=("1", "2", "3"), **properties):
    group, _, subnet = make_network(azure)
    networking, location = f"{group}/providers/Microsoft.Network", azure.world.endpoints.default_location
    static = {"sku": {"name": "Standard"}, "properties": {"publicIPAllocationMethod": "Static"}}
    address = azure.arm(
        "PUT", f"{networking}/publicIPAddresses/vpn", {"location": location, "zones": [*zones], **static}
    )
    attached = {"publicIPAddress": {"id": address["id"]}, "subnet": {"id": subnet}}
    usual = {
        "gatewayType": "Vpn",
        "vpnType": "RouteBased",
        "sku": {"name": "VpnGw1AZ", "tier": "VpnGw1AZ"},
        "ipConfigurations": [{"name": "default", "properties": attached}],
        "vpnClientConfiguration": {
            "vpnClientAddressPool": {"addressPrefixes": ["172.16.201.0/24"]},
            "vpnClientProtocols": ["OpenVPN"],
            "vpnAuthenticationTypes": ["AAD"],
            "aadTenant": f"https://{azure.world.endpoints.login}/{azure.tenant_id}",
            "aadIssuer": f"https://sts.windows.net/{azure.tenant_id}/",
            "aadAudience": "c632b3df-fb67-4d84-bdcf-b95ad541b5c8",
        },
    }
    return f"{networking}/virtualNetworkGateways/vpn", {
        "location": location,
        "properties": usual | properties,
    }
