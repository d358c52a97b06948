"""A subscription's preview features and resource providers."""

from keylatch.core.catalog import Feature

FEATURE = Feature(
    section="keylatch.azure.subscription.spec:FEATURES",
    builder="keylatch.azure.subscription.section:FeaturesSection",
    wire="keylatch.azure.subscription.wire",
    handlers={
        "keylatch:azure:FeatureRegistration": "keylatch.azure.subscription.handlers:FeatureRegistration",
        "keylatch:azure:ProviderRegistration": "keylatch.azure.subscription.handlers:ProviderRegistration",
    },
)
