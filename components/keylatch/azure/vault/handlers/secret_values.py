"""When a secret gets a new value: only for a new `revision`, or a new configured value."""

import hashlib
from collections.abc import Iterator
from typing import get_args

from keylatch.azure.vault.client.objects import Version
from keylatch.azure.vault.handlers.operation import ObjectOperation, newest_ownership
from keylatch.azure.vault.wire import Characters, GenerateInputs, VaultObjectState, VaultSecretInputs
from keylatch.core.ownership import digest

_LONGEST_GENERATED = 4096


def is_due_for_revision(task: ObjectOperation[VaultSecretInputs], versions: list[Version]) -> bool:
    """The state says whether `revision` changed. The tags say so without state, and after a crash."""
    inputs, old, ownership = task.inputs, task.old_inputs, newest_ownership(versions)
    if old and old.revision == inputs.revision:
        return False
    if ownership is None or not task.shares(ownership):
        # What is being adopted keeps its value, whichever revision another stack gave it.
        return old is not None
    return (
        ownership.content_hash != task.content_hash
        and ownership.content_hash not in _hashes_with_generate(inputs)
    )


def holds_the_value(version: Version, task: ObjectOperation[VaultSecretInputs]) -> bool:
    """Whether it has the configured value. Known from the state alone, without reading the secret."""
    old, state, value = task.old_inputs, task.state, task.inputs.value
    if old is None or state is None or value is None or version.version != state.version:
        return False
    return old.value == value or was_kept(value.get_secret_value(), state)


def was_kept(value: str, state: VaultObjectState) -> bool:
    """Whether a secret that is now generated still has this value, which was once configured."""
    return state.kept_value_hash == value_hash(value, state)


def value_hash(value: str, state: VaultObjectState) -> str:
    """It covers the version, so it matches nothing once the secret has another."""
    return hashlib.sha256(f"{state.version} {value}".encode()).hexdigest()


def _hashes_with_generate(inputs: VaultSecretInputs) -> Iterator[str]:
    """Release 0.1.0 put `generate` into the digest too. Trying each form tells the revision apart."""
    revision = {"revision": inputs.revision} if inputs.revision else {}
    usual = GenerateInputs()
    if inputs.generate:
        yield digest({**revision, "generate": inputs.generate.model_dump(exclude_defaults=True)})
    for characters in get_args(Characters):
        for length in range(1, _LONGEST_GENERATED + 1):
            settings = {"characters": characters, "length": length}
            given = {name: value for name, value in settings.items() if value != getattr(usual, name)}
            yield digest({**revision, "generate": given})
