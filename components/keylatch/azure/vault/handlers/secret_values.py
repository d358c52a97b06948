"""When a secret gets a new value: only for a new `revision`, or a new configured value."""

import hashlib
from collections.abc import Iterator
from typing import get_args

from keylatch.azure.vault.client.objects import Version
from keylatch.azure.vault.handlers.operation import ObjectOperation, newest_marks
from keylatch.azure.vault.wire import Characters, GenerateInputs, VaultObjectState, VaultSecretInputs
from keylatch.core.ownership import digest

_LONGEST_GENERATED = 4096


def is_due_for_revision(claim: ObjectOperation[VaultSecretInputs], versions: list[Version]) -> bool:
    """The state says whether `revision` changed. The tags say so without state, and after a crash."""
    inputs, old, marks = claim.inputs, claim.old_inputs, newest_marks(versions)
    if old and old.revision == inputs.revision:
        return False
    if marks is None or not claim.shares(marks):
        # What is being adopted keeps its value, whichever revision another stack gave it.
        return old is not None
    return marks.recipe != claim.recipe and marks.recipe not in _recipes_with_generate(inputs)


def holds_the_value(version: Version, claim: ObjectOperation[VaultSecretInputs]) -> bool:
    """Whether it has the configured value. Known from the state alone, without reading the secret."""
    old, state, value = claim.old_inputs, claim.state, claim.inputs.value
    if old is None or state is None or value is None or version.version != state.version:
        return False
    return old.value == value or was_kept(value.get_secret_value(), state)


def was_kept(value: str, state: VaultObjectState) -> bool:
    """Whether a secret that is now generated still has this value, which was once configured."""
    return state.kept_value_hash == value_hash(value, state)


def value_hash(value: str, state: VaultObjectState) -> str:
    """It covers the version, so it matches nothing once the secret has another."""
    return hashlib.sha256(f"{state.version} {value}".encode()).hexdigest()


def _recipes_with_generate(inputs: VaultSecretInputs) -> Iterator[str]:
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
