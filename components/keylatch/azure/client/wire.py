"""The inputs of a `keylatch` provider that signs in like an `azure-native` one."""

from keylatch.core.wire import Properties


class AzureSelectors(Properties):
    """Named as `azure-native` names them. They hold no secret, and are the same for every caller."""

    tenant_id: str | None = None
    subscription_id: str | None = None
    environment: str | None = None
    client_id: str | None = None
    client_certificate_path: str | None = None
    oidc_token_file_path: str | None = None
    use_oidc: bool | None = None
    use_msi: bool | None = None
    use_default_azure_credential: bool | None = None
    disable_instance_discovery: bool | None = None
