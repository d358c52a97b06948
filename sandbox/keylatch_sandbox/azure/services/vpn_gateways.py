"""Point-to-site VPN gateways and their client profiles. No tunnel is served.

Sources: the VPN Gateway docs, "Configure P2S VPN Gateway for Microsoft Entra ID authentication"; the
`Get-AzP2sVpnGatewayVpnProfile` reference, for the package's URL; public deployment logs, for the two
errors about zones; "VPN Gateway SKU consolidation and migration", for the move to Generation2.
Unchecked: the other error codes, and the package's contents beyond the profile's name.
"""

import io
import secrets
import uuid
import zipfile
from ipaddress import ip_network
from xml.etree import ElementTree

from keylatch_sandbox.azure import arm, lags
from keylatch_sandbox.azure.ids import ArmPath, is_within
from keylatch_sandbox.azure.messages import CloudError, Json, Request, Response, is_guid, not_modelled
from keylatch_sandbox.azure.rule import Action, Host, Resource, Rule, Service, Write
from keylatch_sandbox.azure.services.regions import zones_of
from keylatch_sandbox.azure.world import World

GATEWAYS = "Microsoft.Network/virtualNetworkGateways"
_GENERATIONS = {
    "Generation1": ("VpnGw1AZ", "VpnGw2AZ", "VpnGw3AZ"),
    "Generation2": ("VpnGw2AZ", "VpnGw3AZ", "VpnGw4AZ", "VpnGw5AZ"),
}


def _write(world: World, write: Write) -> None:
    gateway, sent = write.resource, write.resource.properties
    if (sent.get("gatewayType"), sent.get("vpnType"), len(sent["ipConfigurations"])) != (
        "Vpn",
        "RouteBased",
        1,
    ):
        raise not_modelled("a gateway other than a route-based VPN with one address")
    sku, generation = sent["sku"]["name"], sent.setdefault("vpnGatewayGeneration", "Generation1")
    if not sku.endswith("AZ"):
        raise CloudError(400, "NonAzSkusNotAllowedForVPNGateway", f"{sku} is no longer supported.")
    before = write.previous.properties if write.previous else sent
    is_offered = sku in _GENERATIONS[generation] or (write.previous and sku == before["sku"]["name"])
    if not is_offered or generation != before["vpnGatewayGeneration"]:
        raise CloudError(400, "InvalidGatewaySku", f"This gateway cannot be a {sku} of {generation}.")
    attached = sent["ipConfigurations"][0]["properties"]
    _check_address(gateway, arm.existing(world, attached["publicIPAddress"]["id"]))
    network = _network_of(world, gateway, arm.existing(world, attached["subnet"]["id"]))
    _check_clients(sent.get("vpnClientConfiguration"), network)
    sent["resourceGuid"] = before.get("resourceGuid") or str(uuid.uuid4())
    gateway.notes.setdefault("tlsKey", secrets.token_hex(256))


def move_to_generation2(world: World, gateway_id: str) -> None:
    """What Azure does to a gateway of any size, in a service update."""
    gateway = arm.existing(world, gateway_id)
    gateway.properties["vpnGatewayGeneration"] = "Generation2"
    world.save(gateway)


def _check_address(gateway: Resource, address: Resource) -> None:
    if address.body.get("sku", {}).get("name") != "Standard":
        raise CloudError(400, "PublicIpWithBasicSkuNotAllowedOnVPNGateways", "The address must be Standard.")
    if zones_of(gateway.body["location"]) and not address.body.get("zones"):
        message = "Standard Public IPs associated with VPN Gateways with AZ VPN skus must have zones."
        raise CloudError(400, "VmssVpnGatewayPublicIpsMustHaveZonesConfigured", message)


def _network_of(world: World, gateway: Resource, subnet: Resource) -> Resource:
    network = arm.existing(world, ArmPath.parse(subnet.id).parent)
    if subnet.name != "GatewaySubnet":
        message = "A virtual network gateway can only be created in a subnet named 'GatewaySubnet'."
        raise CloudError(400, "InvalidGatewaySubnet", message)
    beside = is_within(network.id, ArmPath.parse(gateway.id).parent)
    if not beside or network.body["location"] != gateway.body["location"]:
        message = "The gateway must be in the resource group and the region of its network."
        raise CloudError(400, "InvalidResourceReference", message)
    for other in world.of_type(GATEWAYS):
        theirs = other.properties["ipConfigurations"][0]["properties"]["subnet"]["id"]
        if other.id != gateway.id and is_within(theirs, network.id):
            message = f"The network already has the gateway '{other.name}'."
            raise CloudError(400, "MultipleGatewaysOfTypeVpnUseSameVnet", message)
    return network


def _check_clients(clients: Json | None, network: Resource) -> None:
    if clients is None:
        return
    for pool in map(ip_network, clients["vpnClientAddressPool"]["addressPrefixes"]):
        if any(
            pool.overlaps(ip_network(each)) for each in network.properties["addressSpace"]["addressPrefixes"]
        ):
            message = f"The client address pool {pool} overlaps the virtual network's address space."
            raise CloudError(400, "VpnClientAddressPoolOverlapsWithVnetAddressSpace", message)
    if "AAD" in clients.get("vpnAuthenticationTypes", ()):
        named = clients.get("aadTenant") and clients.get("aadIssuer") and is_guid(clients.get("aadAudience"))
        if not named or "OpenVPN" not in clients.get("vpnClientProtocols", ()):
            message = "Entra authentication needs OpenVPN, a tenant, an issuer and an audience."
            raise CloudError(400, "VpnClientConfigurationAadIsInvalid", message)


def _package_host(world: World) -> str:
    return f"nfvprodsupp.blob.{world.endpoints.storage_suffix}"


def _generate_profile(world: World, request: Request, gateway: Resource) -> str:
    if "vpnClientConfiguration" not in gateway.properties:
        raise CloudError(400, "VpnClientConfigurationNotFound", "The gateway has no point-to-site settings.")
    signature = gateway.notes.setdefault("signature", secrets.token_hex(16))
    world.save(gateway)
    path = f"vpnprofileimmutable/{gateway.properties['resourceGuid']}/vpnclientconfiguration.zip"
    return f"https://{_package_host(world)}/{path}?sp=r&sig={signature}"


def _serve_package(world: World, request: Request) -> Response:
    for gateway in world.of_type(GATEWAYS):
        if gateway.properties["resourceGuid"] in request.path.split("/"):
            if request.query.get("sig", "") != gateway.notes.get("signature"):
                raise CloudError(403, "AuthenticationFailed", "The signature did not match.")
            package = io.BytesIO()
            with zipfile.ZipFile(package, "w") as archive:
                archive.writestr("AzureVPN\\azurevpnconfig.xml", _profile(gateway))
            return Response(200, package.getvalue(), {"Content-Type": "application/zip"})
    raise CloudError(404, "BlobNotFound", "The specified blob does not exist.")


def _profile(gateway: Resource) -> bytes:
    root, clients = ElementTree.Element("AzVpnProfile"), gateway.properties["vpnClientConfiguration"]
    sign_in = ElementTree.SubElement(ElementTree.SubElement(root, "clientauth"), "aad")
    for name in ("Audience", "Issuer", "Tenant"):
        ElementTree.SubElement(sign_in, name.lower()).text = clients.get(f"aad{name}")
    validation = ElementTree.SubElement(root, "servervalidation")
    ElementTree.SubElement(validation, "serversecret").text = gateway.notes["tlsKey"]
    return bytes(ElementTree.tostring(root))


SERVICE = Service(
    rules=[
        Rule(
            GATEWAYS,
            write=_write,
            actions={"generatevpnprofile": Action(_generate_profile, lags.OPERATION)},
            write_lag=lags.OPERATION,
            delete_lag=lags.OPERATION,
        )
    ],
    hosts=[Host(lambda world, host: host == _package_host(world), _serve_package)],
)
