"""The one table of what differs between Azure's clouds."""

from dataclasses import dataclass

from keylatch.core.errors import Refusal


@dataclass(frozen=True)
class AzureCloud:
    name: str
    aliases: tuple[str, ...]
    """The other names that azure-native and the Azure CLI have for it."""
    login: str
    arm: str
    vault_suffix: str
    sdk_name: str
    """What Microsoft's Go SDKs call it, and with them kubelogin and the Secrets Store CSI driver."""
    storage_suffix: str
    registry_suffix: str
    postgres_suffix: str
    token_issuer: str
    """What a VPN gateway expects Entra's tokens to come from, before the tenant's id."""
    exchange_audience: str
    """What a pipeline's OIDC token must be issued for."""
    vault_private_zone: str
    """From "Azure Private Endpoint private DNS zone values"."""
    vpn_audience: str = "c632b3df-fb67-4d84-bdcf-b95ad541b5c8"
    """The Azure VPN Client application that Microsoft registers, which needs no consent."""


PUBLIC = AzureCloud(
    name="public",
    aliases=("azurecloud",),
    login="https://login.microsoftonline.com",
    arm="https://management.azure.com",
    vault_suffix="vault.azure.net",
    sdk_name="AzurePublicCloud",
    storage_suffix="core.windows.net",
    registry_suffix="azurecr.io",
    postgres_suffix="postgres.database.azure.com",
    token_issuer="https://sts.windows.net",
    exchange_audience="api://AzureADTokenExchange",
    vault_private_zone="privatelink.vaultcore.azure.net",
)
US_GOVERNMENT = AzureCloud(
    name="usgovernment",
    aliases=("usgov", "azureusgovernment", "azureusgovernmentcloud", "usgovernmentl4"),
    login="https://login.microsoftonline.us",
    arm="https://management.usgovcloudapi.net",
    vault_suffix="vault.usgovcloudapi.net",
    sdk_name="AzureUSGovernmentCloud",
    storage_suffix="core.usgovcloudapi.net",
    registry_suffix="azurecr.us",
    postgres_suffix="postgres.database.usgovcloudapi.net",
    token_issuer="https://sts.windows.net",
    exchange_audience="api://AzureADTokenExchangeUSGov",
    vault_private_zone="privatelink.vaultcore.usgovcloudapi.net",
)
CHINA = AzureCloud(
    name="china",
    aliases=("azurechinacloud",),
    login="https://login.chinacloudapi.cn",
    arm="https://management.chinacloudapi.cn",
    vault_suffix="vault.azure.cn",
    sdk_name="AzureChinaCloud",
    storage_suffix="core.chinacloudapi.cn",
    registry_suffix="azurecr.cn",
    postgres_suffix="postgres.database.chinacloudapi.cn",
    token_issuer="https://sts.chinacloudapi.cn",
    exchange_audience="api://AzureADTokenExchangeChina",
    vault_private_zone="privatelink.vaultcore.azure.cn",
)
CLOUDS = (PUBLIC, US_GOVERNMENT, CHINA)


def cloud_named(name: str) -> AzureCloud:
    for cloud in CLOUDS:
        if name.lower() in (cloud.name, *cloud.aliases):
            return cloud
    known = ", ".join(cloud.name for cloud in CLOUDS)
    raise Refusal(f"{name!r} is not an Azure cloud. Use one of: {known}.")


def location_name(location: str) -> str:
    """ARM takes `East US 2` and returns `eastus2`."""
    return location.replace(" ", "").lower()
