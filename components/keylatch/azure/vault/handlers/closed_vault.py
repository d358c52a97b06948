"""What can still be done, through ARM, in a vault whose host turns this machine away."""

import threading
from collections import defaultdict
from dataclasses import replace
from typing import Any

from azure.core.exceptions import HttpResponseError

from keylatch.azure.client.arm import Arm, Json
from keylatch.azure.client.errors import Rejection
from keylatch.azure.vault.client.arm_objects import ArmObject
from keylatch.azure.vault.client.objects import Version
from keylatch.azure.vault.handlers.operation import ObjectOperation, retagged, stale_properties
from keylatch.core.ownership import OwnershipTags, with_disabled_mark
from keylatch.core.references import ObjectKind

WAYS_IN = (
    "Run this from a network that the vault admits (over the VPN, or on a runner inside), "
    "or first add this machine's address to the vault's `firewall.allowIps`"
)

# ARM answers 409 to parallel writes to one vault.
_writing: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


class NeedsTheHost(Exception):
    """The step that ARM cannot take, as it completes "ARM cannot ..."."""


class ClosedVault:
    def __init__(self, arm: Arm, claim: ObjectOperation[Any]) -> None:
        if claim.kind is ObjectKind.CERTIFICATE:
            raise NeedsTheHost("reach certificates")
        self._claim = claim
        self._object = ArmObject(arm, claim.inputs.vault_id, claim.kind, claim.inputs.name)
        self.newest = self._object.newest()
        self.marks = OwnershipTags.in_tags(self.newest.tags) if self.newest else None

    def key_versions(self) -> list[Version]:
        return self._object.key_versions()

    def put(self, properties: Json) -> Version:
        is_disabled = not self._claim.inputs.enabled
        try:
            with self._turn():
                return self._object.put(properties, with_disabled_mark(self._tags(), is_disabled))
        except HttpResponseError as error:
            if error.status_code == 409 and "recoverable" in str(Rejection.of(error)).lower():
                raise NeedsTheHost(f"recover {self._claim.title}, which is soft-deleted") from None
            raise

    def patch(self, properties: Json) -> Version:
        tags = self._tags()
        if self.newest and not self._claim.inputs.enabled:
            tags = retagged(self.newest, tags)
        with self._turn():
            return self._object.patch(properties, tags)

    def is_up_to_date(self) -> bool:
        claim, newest = self._claim, self.newest
        if newest is None or self.marks is None:
            return False
        # The recipe says how the version was made, which no later run has to put right.
        marks = replace(claim.marks([newest]), recipe=self.marks.recipe)
        return not stale_properties(newest, claim.inputs, marks)

    def leave(self) -> bool:
        """False if the object is no longer this stack's."""
        claim, newest, marks = self._claim, self.newest, self.marks
        if newest is None:
            return True
        if marks and claim.instance not in marks.instances:
            return marks.stack == claim.stack
        remaining = marks.left_by(claim.instance) if marks else None
        if claim.kind is ObjectKind.KEY or remaining is None or not remaining.instances:
            raise NeedsTheHost(f"delete {claim.title} (`pulumi state delete` would leave it in the vault)")
        with self._turn():
            self._object.patch({}, retagged(newest, {**newest.tags, **remaining.as_tags()}))
        return True

    def _tags(self) -> dict[str, str]:
        marks = self._claim.marks([self.newest] if self.newest else [])
        return {**self._claim.inputs.tags, **marks.as_tags()}

    def _turn(self) -> threading.Lock:
        return _writing[self._object.vault_id.lower()]
