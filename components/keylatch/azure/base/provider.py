"""The `keylatch` provider that belongs to each `azure-native` provider."""

import os
from collections.abc import Awaitable
from typing import Any

import pulumi
from pulumi_azure_native import authorization
from pydantic.alias_generators import to_camel

from keylatch.azure.client.wire import AzureSelectors
from keylatch.core import sdk_internals
from keylatch.core.providers import KeylatchProvider, Selectors, provider_beside

_CREDENTIALS = {
    "client_secret": ("ARM_CLIENT_SECRET",),
    "client_certificate_password": ("ARM_CLIENT_CERTIFICATE_PASSWORD",),
    "oidc_token": ("ARM_OIDC_TOKEN",),
    "oidc_request_token": ("ARM_OIDC_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"),
}


def azure_plugin(component: pulumi.Resource) -> KeylatchProvider:
    """Its `selector("tenant_id")` and `selector("subscription_id")` are where `component` is deployed."""
    return provider_beside("azure-native", component, _selectors)


def _selectors(provider: pulumi.ProviderResource | None) -> Selectors:
    client = authorization.get_client_config_output(opts=pulumi.InvokeOutputOptions(provider=provider))
    where = {"tenant_id": client.tenant_id, "subscription_id": client.subscription_id}
    how = [field for field in AzureSelectors.model_fields if field not in where]
    fields = [*how, *_CREDENTIALS, "metadata_host"]
    if provider is None:
        config = {field: pulumi.runtime.get_config(f"azure-native:{to_camel(field)}") for field in fields}
        _refuse_unsupported_settings(config)
        return {**{field: config[field] for field in how}, **where}

    async def explicit() -> dict[str, Any]:
        given = await sdk_internals.provider_arguments(provider, fields)
        _refuse_unsupported_settings(given)
        return given

    given: Awaitable[dict[str, Any]] = explicit()
    settings: pulumi.Output[dict[str, Any]] = pulumi.Output.from_input(given)
    return {**{field: settings[field] for field in how}, **where}


def _refuse_unsupported_settings(settings: dict[str, Any]) -> None:
    for field, variables in _CREDENTIALS.items():
        if settings[field] and not any(map(os.environ.get, variables)):
            raise pulumi.RunError(
                f"azure-native's `{to_camel(field)}` is set only in configuration, which Keylatch's plugin "
                f"cannot see. Passing it on would store it in state. Set {variables[0]} instead."
            )
    if settings["metadata_host"] or os.environ.get("ARM_METADATA_HOSTNAME"):
        raise pulumi.RunError(
            "Keylatch does not support azure-native's `metadataHost`. Name the cloud with "
            "`azure-native:environment` instead: public, usgovernment or china."
        )
