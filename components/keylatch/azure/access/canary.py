"""Proves that an identity can wrap and unwrap with a key, by having Azure do it.

A deployer cannot act as a managed identity. But Azure refuses to create a disk encryption set under one until
Key Vault lets it get, wrap and unwrap. The set costs nothing, holds nothing, and is deleted at once.
"""

from dataclasses import replace

from azure.core.exceptions import HttpResponseError

from keylatch.azure.access.wire import WrapProof
from keylatch.azure.client.arm import VAULTS_API, Json
from keylatch.azure.client.errors import Rejection, one_line
from keylatch.azure.client.worker import AzureWorker
from keylatch.core.errors import Failure
from keylatch.core.ownership import STACK_TAG, digest
from keylatch.core.references import ArmId
from keylatch.provider.handler import Operation
from keylatch.provider.waiting import NotYet, Ready, Waiter

_API = "2024-03-02"
_LONGEST_ROUND = 300.0
_KEY_REFUSED = "KeyVaultAccess"
# ARM's word for an identity that it does not know yet.
_NEW_IDENTITY = "FailedIdentityOperation"
_LASTING_CONFLICTS = {"MissingSubscriptionRegistration", "ScopeLocked"}


class NoProof(Exception):
    """A canary cannot be created here, which says nothing about the grant."""


class Canary(AzureWorker):
    """One round. It has a wait of its own, which Ctrl-C does not end, so that it always clears up."""

    def __init__(self, operation: Operation, proof: WrapProof) -> None:
        waiter = Waiter(replace(operation.waiter.timing, timeout=_LONGEST_ROUND), lambda line: None)
        super().__init__(replace(operation, waiter=waiter))
        self._proof = proof
        identity = ArmId.split(proof.identity_id)
        group = ArmId(identity.subscription, identity.resource_group)
        # The same name on every run, so that a killed run's leftover is found. The URN alone would be
        # shared by two stacks of one name.
        name = f"keylatch-canary-{digest([operation.urn, proof.identity_id.lower(), proof.key_id.lower()])}"
        self._id = f"{group}/providers/Microsoft.Compute/diskEncryptionSets/{name}"

    def fly(self) -> Ready[None] | NotYet:
        body = self.attempt("the key to be looked up", self._body)
        # Deleting first also finds out, while there is nothing to leave behind, whether that is allowed.
        self._remove()
        try:
            started = self.attempt("the canary to be accepted", lambda: self._start(body))
            if isinstance(started, NotYet):
                return started
            return self.until("the canary to be made", lambda: self._outcome(started))
        finally:
            try:
                self._remove()
            except (Failure, NoProof) as error:
                self.operation.warn(f"If it is still there, delete {self._id}. {error}")

    def interpret_rejection(self, rejection: Rejection) -> NotYet:
        if rejection.status in (400, 403, 404, 405) or rejection.code in _LASTING_CONFLICTS:
            raise NoProof(f"Azure answers {rejection}")
        return super().interpret_rejection(rejection)

    def _body(self) -> Json:
        arm, key_id = self.azure.arm, self._proof.key_id
        vault = arm.get(str(ArmId.split(key_id).parent), VAULTS_API)
        key = arm.get(key_id, VAULTS_API)["properties"]
        # Azure's refusal would look like a late grant, and be waited for until the deadline.
        firewall = vault["properties"].get("networkAcls") or {}
        is_closed = "deny" in str(firewall.get("defaultAction")).lower() or (
            "disabled" in str(vault["properties"].get("publicNetworkAccess")).lower()
        )
        if is_closed and str(firewall.get("bypass")).lower() == "none":
            raise NoProof("the vault's firewall shuts trusted services out")
        if (key.get("attributes") or {}).get("enabled") is False:
            raise NoProof("the key's current version is disabled")
        return {
            "location": vault["location"],
            "tags": {STACK_TAG: self.operation.stack},
            "identity": {"type": "UserAssigned", "userAssignedIdentities": {self._proof.identity_id: {}}},
            "properties": {"activeKey": {"keyUrl": key["keyUriWithVersion"]}},
        }

    def _start(self, body: Json) -> str | NotYet:
        """The URL at which to follow the operation, or nothing if it is done."""
        try:
            accepted = self.azure.arm.request("PUT", self._id, _API, body)
        except HttpResponseError as error:
            rejection = Rejection.of(error)
            if refused := _refusal(rejection.code):
                return refused
            raise
        return accepted.headers.get("Azure-AsyncOperation", "")

    def _outcome(self, operation_url: str) -> Ready[Ready[None] | NotYet] | NotYet:
        arm = self.azure.arm
        if operation_url:
            found = arm.request("GET", operation_url, None).json()
            state, error = found["status"], found.get("error") or {}
        else:
            state, error = arm.get(self._id, _API)["properties"]["provisioningState"], {}
        if state == "Succeeded":
            return Ready(Ready(None))
        if state not in ("Failed", "Canceled"):
            return NotYet(f"it is {state}")
        if refused := _refusal(error.get("code", "")):
            return Ready(refused)
        raise NoProof(one_line(f"it ended as {state} {error.get('code', '')} {error.get('message', '')}"))

    def _remove(self) -> None:
        arm = self.azure.arm
        self.attempt("the canary to be deleted", lambda: arm.delete(self._id, _API))
        self.until(
            "the canary to go", lambda: NotYet("it is there") if arm.find(self._id, _API) else Ready(None)
        )


def _refusal(code: str) -> NotYet | None:
    if code.startswith(_KEY_REFUSED) or code == _NEW_IDENTITY:
        advice = "A new grant can take ten minutes. If it is older, check the key's dates and operations"
        return NotYet(
            f"the grant is there, but Azure cannot use the key as this identity yet ({code})", advice
        )
    return None
