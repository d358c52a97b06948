"""Azure for commands: signed in as `pulumi up` would be, and failing with one sentence."""

import logging
import os
from functools import cached_property

from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from keylatch.azure.client.arm import RESOURCES_API, Json
from keylatch.azure.client.errors import Rejection
from keylatch.azure.client.sign_in import Caller
from keylatch.azure.client.wire import AzureSelectors
from keylatch.azure.client.worker import AzureWorker
from keylatch.cli.calls import Calls
from keylatch.core.errors import Failure, Refusal
from keylatch.provider.waiting import NotYet
from keylatch.stack.config import Config

CLOSED = ("ForbiddenByFirewall", "ForbiddenByConnection")
"""The error codes of a vault whose firewall blocks this machine, whoever signs in."""

# azure-identity logs each failure as well as raising it.
logging.getLogger("azure").addHandler(logging.NullHandler())


class AzureCalls(Calls, AzureWorker):
    """`azure` is the session."""

    def __init__(self, config: Config | None = None) -> None:
        """A stack's `azure-native:*` keys override ARM_* variables, which override the Azure CLI."""
        super().__init__(_selectors(config) if config else {})
        in_file = config.values.get("azure-native:location") if config else None
        self.location = in_file or os.environ.get("ARM_LOCATION", "")

    @property
    def subscription_id(self) -> str:
        if chosen := self.azure.sign_in.subscription_id:
            return chosen
        raise Failure("No subscription is chosen. Set ARM_SUBSCRIPTION_ID or `azure-native:subscriptionId`.")

    @property
    def scope(self) -> str:
        """The subscription's ARM id."""
        return f"/subscriptions/{self.subscription_id}"

    @cached_property
    def caller(self) -> Caller:
        return self.attempt("a token", lambda: self.azure.sign_in.caller())

    def find_resource(self, goal: str, path: str, api_version: str = RESOURCES_API) -> Json | None:
        return self.attempt(goal, lambda: self.azure.arm.find(path, api_version))

    def list_resources(
        self, goal: str, collection: str, query: Json | None = None, api_version: str = RESOURCES_API
    ) -> list[Json]:
        path = f"{self.scope}/{collection}"
        return self.attempt(goal, lambda: [*self.azure.arm.each(path, api_version, query)])

    def interpret_rejection(self, rejection: Rejection) -> NotYet:
        try:
            return super().interpret_rejection(rejection)
        except Failure as failure:
            raise Failure(f"Could not get {self._goal}. {failure}") from None


def _selectors(config: Config) -> dict[str, str]:
    selectors = {}
    for field in AzureSelectors.model_fields:
        key, variable = f"azure-native:{to_camel(field)}", f"ARM_{field.upper()}"
        if key in config.secret_keys and not os.environ.get(variable):
            raise Refusal(f"{key} is encrypted, and this command decrypts nothing. Set {variable} as well.")
        if value := config.values.get(key):
            selectors[field] = value
    try:
        AzureSelectors.model_validate(selectors)
    except ValidationError as error:
        flag = to_camel(str(error.errors()[0]["loc"][0]))
        raise Refusal(f"azure-native:{flag} is neither true nor false. Write one of them.") from None
    return selectors
