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
    def __init__(self, arm: Arm, task: ObjectOperation[Any]) -> None:
        if task.kind is ObjectKind.CERTIFICATE:
            raise NeedsTheHost("reach certificates")
        self._task = task
        self._object = ArmObject(arm, task.inputs.vault_id, task.kind, task.inputs.name)
        self.newest = self._object.newest()
        self.ownership = OwnershipTags.in_tags(self.newest.tags) if self.newest else None

    def key_versions(self) -> list[Version]:
        return self._object.key_versions()

    def put(self, properties: Json) -> Version:
        is_disabled = not self._task.inputs.enabled
        try:
            with self._turn():
                return self._object.put(properties, with_disabled_mark(self._tags(), is_disabled))
        except HttpResponseError as error:
            if error.status_code == 409 and "recoverable" in str(Rejection.of(error)).lower():
                raise NeedsTheHost(f"recover {self._task.title}, which is soft-deleted") from None
            raise

    def patch(self, properties: Json) -> Version:
        tags = self._tags()
        if self.newest and not self._task.inputs.enabled:
            tags = retagged(self.newest, tags)
        with self._turn():
            return self._object.patch(properties, tags)

    def is_up_to_date(self) -> bool:
        task, newest = self._task, self.newest
        if newest is None or self.ownership is None:
            return False
        # The content hash records how the version was made, so a later run does not correct it.
        ownership = replace(task.wanted_ownership([newest]), content_hash=self.ownership.content_hash)
        return not stale_properties(newest, task.inputs, ownership)

    def leave(self) -> bool:
        """False if the object is no longer this stack's."""
        task, newest, ownership = self._task, self.newest, self.ownership
        if newest is None:
            return True
        if ownership and task.instance not in ownership.instances:
            return ownership.stack == task.stack
        remaining = ownership.left_by(task.instance) if ownership else None
        if task.kind is ObjectKind.KEY or remaining is None or not remaining.instances:
            raise NeedsTheHost(f"delete {task.title} (`pulumi state delete` would leave it in the vault)")
        with self._turn():
            self._object.patch({}, retagged(newest, {**newest.tags, **remaining.as_tags()}))
        return True

    def _tags(self) -> dict[str, str]:
        ownership = self._task.wanted_ownership([self.newest] if self.newest else [])
        return {**self._task.inputs.tags, **ownership.as_tags()}

    def _turn(self) -> threading.Lock:
        return _writing[self._object.vault_id.lower()]
