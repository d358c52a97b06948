"""Preview features and resource providers. Destroying the stack unregisters none of them.

Builds, for each provider: its features side by side, then its own registration.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import pulumi

from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.subscription.spec import by_provider
from keylatch.azure.subscription.wire import FEATURE_REGISTRATION, PROVIDER_REGISTRATION
from keylatch.core.component import Component
from keylatch.core.resources import PluginResource, refusing, unprotected


@dataclass(frozen=True, kw_only=True)
class SubscriptionFeaturesArgs:
    features: Sequence[str]
    """Each is `Namespace/Feature`, or a namespace alone."""


class SubscriptionFeatures(Component):
    registrations: list[pulumi.Resource]
    """What needs a feature depends on these."""

    def __init__(
        self, name: str, args: SubscriptionFeaturesArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("keylatch:azure:SubscriptionFeatures", name, opts)
        plugin = azure_plugin(self)
        options = unprotected(self.child_options(provider=plugin))
        with refusing(name):
            providers = by_provider(args.features)
        self.registrations = []
        for namespace, features in providers.items():
            where = {"subscription_id": plugin.selector("subscription_id"), "namespace": namespace}
            registered = {
                feature: PluginResource(
                    FEATURE_REGISTRATION,
                    f"{name}/{namespace}/{feature}",
                    {**where, "feature": feature},
                    options,
                ).output("registered_at")
                for feature in features
            }
            self.registrations.append(
                PluginResource(
                    PROVIDER_REGISTRATION, f"{name}/{namespace}", {**where, "features": registered}, options
                )
            )
        self.register_outputs({})
