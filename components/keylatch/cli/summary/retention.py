"""The updates that keep logs, backups or deleted things for a shorter time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from keylatch.cli.summary.markdown import code
from keylatch.cli.summary.preview import UNKNOWN, State, Step


@dataclass(frozen=True)
class _Retention:
    path: str
    what: str
    loss: str
    default: int = 0
    """What the cloud takes where the property is left out."""
    switch: str | None = None

    def days(self, state: State) -> object:
        if self.switch and state.value(self.switch) is False:
            return 0
        found = state.value(self.path)
        return self.default if found is None else found


def _soft_delete(policy: str, what: str) -> _Retention:
    return _Retention(
        f"{policy}.days", what, "After that they cannot be restored.", switch=f"{policy}.enabled"
    )


_KMS = (_Retention("deletionWindowInDays", "a deleted key", "After that it cannot be restored.", 30),)
_RETENTIONS = {
    "aws:kms/externalKey:ExternalKey": _KMS,
    "aws:kms/key:Key": _KMS,
    "aws:kms/replicaExternalKey:ReplicaExternalKey": _KMS,
    "aws:kms/replicaKey:ReplicaKey": _KMS,
    "azure-native:dbforpostgresql:Server": (
        _Retention("backup.backupRetentionDays", "backups", "Older ones are lost.", 7),
    ),
    "azure-native:operationalinsights:Workspace": (
        _Retention("retentionInDays", "logs", "Older ones are lost.", 30),
    ),
    "azure-native:storage:BlobServiceProperties": (
        _soft_delete("deleteRetentionPolicy", "deleted blobs"),
        _soft_delete("containerDeleteRetentionPolicy", "deleted containers"),
    ),
    "azure-native:storage:FileServiceProperties": (
        _soft_delete("shareDeleteRetentionPolicy", "deleted shares"),
    ),
}


def shortened_retentions(changes: Iterable[Step]) -> Iterator[str]:
    for step in changes:
        if step.op != "update" or step.old_state is None:
            continue
        for kept in _RETENTIONS.get(step.type, ()):
            old, new = kept.days(step.old_state), kept.days(step.state)
            if not isinstance(old, int | float):
                continue
            subject = f"{code(step.name.removesuffix('-'))} keeps {kept.what} for"
            if new == UNKNOWN:
                yield f"{subject} a time that only `up` knows, which **may be shorter** than {old:g} days."
            elif isinstance(new, int | float) and new < old:
                yield f"{subject} a **shorter** time: {new:g} days in place of {old:g}. {kept.loss}"
