"""Each type that the components create in Azure, by how to tell that an interrupted create made one."""

from dataclasses import dataclass

from keylatch.azure.client.arm import VAULTS_API

_IN_GROUP = "/subscriptions/{subscriptionId}/resourceGroups/{resourceGroupName}/providers/Microsoft."
_ACCOUNT = _IN_GROUP + "Storage/storageAccounts/{accountName}"
_SERVER = _IN_GROUP + "DBforPostgreSQL/flexibleServers/{serverName}"

VAULT = "keyvault:Vault"
VAULT_PATH = _IN_GROUP + "KeyVault/vaults/{vaultName}"
ACCESS_POLICY = "keyvault:AccessPolicy"


@dataclass(frozen=True)
class Untagged:
    path: str
    """Its id, in the provider's names for the inputs."""
    api_version: str
    telling: tuple[str, ...] = ()
    """Properties that Azure stores as they are sent. If one differs, the run did not make it."""
    holds: str = ""


UNTAGGED = {
    "authorization:RoleAssignment": Untagged(
        "{scope}/providers/Microsoft.Authorization/roleAssignments/{roleAssignmentName}",
        "2022-04-01",
        ("principalId",),
    ),
    "containerservice:AgentPool": Untagged(
        _IN_GROUP + "ContainerService/managedClusters/{resourceName}/agentPools/{agentPoolName}",
        "2025-09-01",
        ("vmSize",),
        holds="running pods",
    ),
    "dbforpostgresql:AdministratorsMicrosoftEntra": Untagged(
        _SERVER + "/administrators/{objectId}", "2025-08-01"
    ),
    "dbforpostgresql:Database": Untagged(
        _SERVER + "/databases/{databaseName}", "2025-08-01", ("charset", "collation"), holds="tables"
    ),
    "managedidentity:FederatedIdentityCredential": Untagged(
        _IN_GROUP + "ManagedIdentity/userAssignedIdentities/{resourceName}"
        "/federatedIdentityCredentials/{federatedIdentityCredentialResourceName}",
        "2023-01-31",
        ("issuer", "subject"),
    ),
    "monitor:DiagnosticSetting": Untagged(
        "{resourceUri}/providers/Microsoft.Insights/diagnosticSettings/{name}",
        "2021-05-01-preview",
        ("workspaceId",),
    ),
    "network:PrivateDnsZoneGroup": Untagged(
        _IN_GROUP + "Network/privateEndpoints/{privateEndpointName}"
        "/privateDnsZoneGroups/{privateDnsZoneGroupName}",
        "2024-05-01",
    ),
    "network:Subnet": Untagged(
        _IN_GROUP + "Network/virtualNetworks/{virtualNetworkName}/subnets/{subnetName}",
        "2024-05-01",
        ("addressPrefix",),
    ),
    # It takes tags, but is not counted on to be in the subscription's list, being a child.
    "privatedns:VirtualNetworkLink": Untagged(
        _IN_GROUP + "Network/privateDnsZones/{privateZoneName}/virtualNetworkLinks/{virtualNetworkLinkName}",
        "2024-06-01",
    ),
    "storage:BlobContainer": Untagged(
        _ACCOUNT + "/blobServices/default/containers/{containerName}", "2024-01-01", holds="blobs"
    ),
    "storage:FileShare": Untagged(
        _ACCOUNT + "/fileServices/default/shares/{shareName}", "2024-01-01", holds="files"
    ),
    ACCESS_POLICY: Untagged(VAULT_PATH, VAULTS_API),
}

KEPT = (VAULT, "dbforpostgresql:Database", "storage:BlobContainer", "storage:FileShare")
"""Better imported than deleted."""

WRITTEN_OVER = ("dbforpostgresql:Configuration", "storage:BlobServiceProperties")
"""These exist as long as their parent does, so creating one again only sets it again."""

TAGGED = {
    VAULT: VAULT_PATH,
    "compute:DiskEncryptionSet": _IN_GROUP + "Compute/diskEncryptionSets/{diskEncryptionSetName}",
    "containerinstance:ContainerGroup": _IN_GROUP + "ContainerInstance/containerGroups/{containerGroupName}",
    "containerregistry:Registry": _IN_GROUP + "ContainerRegistry/registries/{registryName}",
    "containerservice:ManagedCluster": _IN_GROUP + "ContainerService/managedClusters/{resourceName}",
    "dbforpostgresql:Server": _SERVER,
    "managedidentity:UserAssignedIdentity": _IN_GROUP
    + "ManagedIdentity/userAssignedIdentities/{resourceName}",
    "network:NatGateway": _IN_GROUP + "Network/natGateways/{natGatewayName}",
    "network:NetworkSecurityGroup": _IN_GROUP + "Network/networkSecurityGroups/{networkSecurityGroupName}",
    "network:PrivateEndpoint": _IN_GROUP + "Network/privateEndpoints/{privateEndpointName}",
    "network:PublicIPAddress": _IN_GROUP + "Network/publicIPAddresses/{publicIpAddressName}",
    "network:VirtualNetwork": _IN_GROUP + "Network/virtualNetworks/{virtualNetworkName}",
    "network:VirtualNetworkGateway": _IN_GROUP + "Network/virtualNetworkGateways/{virtualNetworkGatewayName}",
    "operationalinsights:Workspace": _IN_GROUP + "OperationalInsights/workspaces/{workspaceName}",
    "privatedns:PrivateZone": _IN_GROUP + "Network/privateDnsZones/{privateZoneName}",
    "resources:ResourceGroup": "/subscriptions/{subscriptionId}/resourceGroups/{resourceGroupName}",
    "storage:StorageAccount": _ACCOUNT,
}
"""Each with its id, in the provider's names for the inputs."""

CONTENTS = {
    "resourcegroups": "other resources",
    "vaults": "keys, secrets and certificates",
    "storageaccounts": "blobs and files",
    "flexibleservers": "databases",
    "registries": "images",
    "managedclusters": "workloads and their disks",
    "workspaces": "logs",
}
"""What a tagged resource may hold, by the collection in its id."""
