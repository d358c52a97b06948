"""The inputs of a `keylatch` provider that stands beside an `aws` one."""

from keylatch.core.wire import Properties


class RoleSession(Properties):
    role_arn: str | None = None
    session_name: str | None = None
    duration: str | None = None
    policy: str | None = None
    policy_arns: list[str] = []


class AssumedRole(RoleSession):
    external_id: str | None = None
    source_identity: str | None = None
    tags: dict[str, str] = {}
    transitive_tag_keys: list[str] = []


class WebIdentity(RoleSession):
    web_identity_token_file: str | None = None


class AwsSelectors(Properties):
    """Named as `aws` names them. None is a credential, and each is the same for every caller."""

    account: str | None = None
    """Where the `aws` provider is signed in, and so where the plugin must be."""
    region: str | None = None
    profile: str | None = None
    shared_config_files: list[str] = []
    shared_credentials_files: list[str] = []
    assume_role_with_web_identity: WebIdentity | None = None
    assume_roles: list[AssumedRole] = []
    sts_region: str | None = None
    endpoints: list[dict[str, str]] = []
    use_fips_endpoint: bool | None = None
    use_dualstack_endpoint: bool | None = None
    custom_ca_bundle: str | None = None
    insecure: bool | None = None
    http_proxy: str | None = None
    https_proxy: str | None = None
    no_proxy: str | None = None
    skip_metadata_api_check: bool | None = None
