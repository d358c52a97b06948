"""The base of every Azure handler: one sign-in, what Azure's errors mean, and look-ups with Reader."""

import re
from collections.abc import Mapping
from json import JSONDecodeError
from typing import Any

from azure.core.exceptions import (
    ClientAuthenticationError,
    DecodeError,
    HttpResponseError,
    IncompleteReadError,
    ServiceRequestError,
    ServiceResponseError,
)

from keylatch.azure.client.arm import Arm, Json
from keylatch.azure.client.authorization import Authorization
from keylatch.azure.client.errors import Rejection, connection_problem, one_line
from keylatch.azure.client.sign_in import AzureSignIn
from keylatch.azure.client.vaults import Vaults
from keylatch.azure.client.wire import AzureSelectors
from keylatch.core.errors import Failure, Refusal
from keylatch.provider.handler import Worker
from keylatch.provider.waiting import NotYet


class AzureSession:
    def __init__(self, selectors: Mapping[str, Any]) -> None:
        self.sign_in = AzureSignIn(AzureSelectors.model_validate(selectors))
        self.arm = Arm(self.sign_in)
        self.authorization = Authorization(self.arm)
        self.vaults = Vaults(self.arm)


_WRONG_TENANT_OR_SUBSCRIPTION = {"InvalidAuthenticationTokenTenant", "SubscriptionNotFound"}
# A conflict with a parallel write, or a malformed reply, clears in seconds. One that lasts has another cause.
_PATIENCE = 120.0

_MALFORMED_REPLY = NotYet(
    "the reply is empty, or is not Azure's", "Check whether a proxy answers in its place", patience=_PATIENCE
)

# A wrong secret and an Entra outage raise the same exception, and only the first has this code.
_ENTRA_REFUSAL = "AADSTS"


class AzureWorker(Worker):
    @property
    def azure(self) -> AzureSession:
        return self.operation.sessions.open(AzureSession)

    def interpret(self, error: Exception) -> NotYet:
        if isinstance(error, ServiceRequestError | ServiceResponseError | IncompleteReadError):
            advice = "Check that this machine can resolve and reach the host, through its proxy if it has one"
            return NotYet(connection_problem(error), advice)
        if isinstance(error, JSONDecodeError | DecodeError):
            return _MALFORMED_REPLY
        if isinstance(error, ClientAuthenticationError) and error.status_code != 401:
            return self._sign_in_failed(error)
        if isinstance(error, HttpResponseError):
            return self.interpret_rejection(Rejection.of(error))
        raise error

    def interpret_rejection(self, rejection: Rejection) -> NotYet:
        if rejection.status in (408, 429) or rejection.status >= 500:
            return NotYet(f"Azure answers {rejection}", retry_after=rejection.retry_after)
        if rejection.status < 300:
            return _MALFORMED_REPLY
        if rejection.status == 409:
            return NotYet(f"Azure answers {rejection}", patience=_PATIENCE)
        if rejection.code in _WRONG_TENANT_OR_SUBSCRIPTION or "AKV10032" in rejection.message:
            sign_in = self.azure.sign_in
            caller = sign_in.caller()
            raise Failure(
                f"This stack is in subscription {sign_in.subscription_id}, but Keylatch is signed in with "
                f"{sign_in.method} as {caller.object_id} of tenant {caller.tenant_id}, and gets {rejection}. "
                "Sign in as the azure-native provider does."
            )
        raise Failure(f"Azure answers {rejection}.")

    def _sign_in_failed(self, error: ClientAuthenticationError) -> NotYet:
        sign_in = self.azure.sign_in
        seen = (
            f"signing in to tenant {sign_in.tenant_id} with {sign_in.method} fails "
            f"({one_line(str(error.message))})"
        )
        advice = "Sign in as the azure-native provider does: with `az login`, or with the ARM_* variables"
        return NotYet(seen, advice, patience=0.0 if _ENTRA_REFUSAL in seen else max(self.timing.settle, 5.0))


NETWORK_API = "2024-05-01"


class ArmLookUp(AzureWorker):
    def existing(self, noun: str, resource_id: str, api_version: str, *, collection: str) -> Json:
        """`collection` is the segment before the name in the id of such a resource."""
        if not re.fullmatch(rf"/subscriptions/[^?#]+/{collection}/[^/?#]+", resource_id, re.IGNORECASE):
            raise Refusal(f"{resource_id!r} is not the ARM id of a {noun}, which ends in /{collection}/NAME.")
        found = self.attempt(
            f"the {noun} {resource_id} to be looked up", lambda: self.azure.arm.find(resource_id, api_version)
        )
        if found is None:
            raise Refusal(f"The {noun} {resource_id} does not exist. Check the reference.")
        return found
