"""Registers features and resource providers. A provider sees a new feature only if registered again."""

import time

from keylatch.azure.client.arm import RESOURCES_API
from keylatch.azure.client.worker import AzureWorker
from keylatch.azure.subscription.wire import (
    FeatureRegistrationInputs,
    FeatureRegistrationState,
    ProviderRegistrationInputs,
)
from keylatch.core.errors import Failure
from keylatch.core.wire import State
from keylatch.provider.handler import Handler
from keylatch.provider.waiting import NotYet, Ready

_API = "2021-07-01"


class FeatureRegistration(AzureWorker, Handler[FeatureRegistrationInputs, FeatureRegistrationState]):
    def create(self, inputs: FeatureRegistrationInputs) -> FeatureRegistrationState:
        return self.until(
            f"{inputs.namespace}/{inputs.feature} to be registered", lambda: self._probe(inputs)
        )

    def drift(self, inputs: FeatureRegistrationInputs, state: FeatureRegistrationState) -> str | None:
        found = self._state(inputs)
        return None if found == "Registered" else f"the feature is {found}"

    def _probe(self, inputs: FeatureRegistrationInputs) -> Ready[FeatureRegistrationState] | NotYet:
        found = self._state(inputs)
        if found == "Registered":
            return Ready(FeatureRegistrationState(registered_at=time.time()))
        if found == "Pending":
            # Source: Azure Resource Manager docs, "Set up preview features in Azure subscription".
            raise Failure(
                f"{inputs.namespace}/{inputs.feature} is Pending: its service must approve the request. "
                "Ask for that in a support request, then run the command again."
            )
        if found not in ("Registering", "Unregistering"):
            self.azure.arm.request("POST", f"{_feature_path(inputs)}/register", _API)
        return NotYet(f"it is {found}", "A feature can take a quarter of an hour")

    def _state(self, inputs: FeatureRegistrationInputs) -> str:
        feature = self.azure.arm.find(_feature_path(inputs), _API)
        if feature is None:
            raise Failure(
                f"Azure has no feature {inputs.namespace}/{inputs.feature}. It may be misspelt or out of "
                f"preview: `az feature list --namespace {inputs.namespace}` lists the available ones."
            )
        return str(feature["properties"]["state"])


def _feature_path(inputs: FeatureRegistrationInputs) -> str:
    features = f"/subscriptions/{inputs.subscription_id}/providers/Microsoft.Features"
    return f"{features}/providers/{inputs.namespace}/features/{inputs.feature}"


class ProviderRegistration(AzureWorker, Handler[ProviderRegistrationInputs, State]):
    def create(self, inputs: ProviderRegistrationInputs) -> State:
        goal = f"{inputs.namespace} to be registered"
        # Registering needs a permission on the whole subscription, so it is done only when needed.
        if inputs.features or isinstance(self.attempt(goal, lambda: self._probe(inputs)), NotYet):
            self.attempt(
                goal,
                lambda: self.azure.arm.request("POST", f"{_provider_path(inputs)}/register", RESOURCES_API),
            )
        return self.until(goal, lambda: self._probe(inputs))

    def drift(self, inputs: ProviderRegistrationInputs, state: State) -> str | None:
        answer = self._probe(inputs)
        return answer.seen if isinstance(answer, NotYet) else None

    def _probe(self, inputs: ProviderRegistrationInputs) -> Ready[State] | NotYet:
        found = self.azure.arm.get(_provider_path(inputs), RESOURCES_API)["registrationState"]
        return Ready(State()) if found == "Registered" else NotYet(f"the provider is {found}")


def _provider_path(inputs: ProviderRegistrationInputs) -> str:
    return f"/subscriptions/{inputs.subscription_id}/providers/{inputs.namespace}"
