"""The properties of a subscription's registrations."""

from keylatch.core.wire import Properties, ResourceType, State


class FeatureRegistrationInputs(Properties):
    subscription_id: str
    namespace: str
    feature: str


class FeatureRegistrationState(State):
    registered_at: float
    """When it was last registered. A new value makes its provider register again."""


FEATURE_REGISTRATION = ResourceType(
    "keylatch:azure:FeatureRegistration", FeatureRegistrationInputs, FeatureRegistrationState
)


class ProviderRegistrationInputs(Properties):
    subscription_id: str
    namespace: str
    features: dict[str, float]
    """Each feature's `registered_at`."""


PROVIDER_REGISTRATION = ResourceType("keylatch:azure:ProviderRegistration", ProviderRegistrationInputs, State)
