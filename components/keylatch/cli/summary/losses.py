"""The changes that lose data, or cut off all who use something."""

from collections.abc import Iterable, Iterator, Mapping

from keylatch.cli.summary.markdown import code, series
from keylatch.cli.summary.preview import UNKNOWN, State, Step
from keylatch.cli.summary.retention import shortened_retentions

_KMS_KEY = ("KMS key", "What it encrypted cannot be read once it is gone.")
_VAULT_KEY = ("Key", "What it encrypted cannot be read without it.")
_SECRET = ("Secret", "Its value is lost.")
_KMS_REPLICA = ("KMS replica", "Its region can no longer decrypt with it.")

HOLDS_DATA: Mapping[str, tuple[str, str]] = {
    "aws:kms/externalKey:ExternalKey": _KMS_KEY,
    "aws:kms/key:Key": _KMS_KEY,
    "aws:kms/replicaExternalKey:ReplicaExternalKey": _KMS_REPLICA,
    "aws:kms/replicaKey:ReplicaKey": _KMS_REPLICA,
    "azure-native:compute:Disk": ("Disk", "Its contents are lost."),
    "azure-native:containerregistry:Registry": ("Registry", "Its images are lost."),
    "azure-native:containerservice:ManagedCluster": ("Cluster", "Its workloads and their disks are lost."),
    "azure-native:dbforpostgresql:Database": ("Database", "Its tables are lost."),
    "azure-native:dbforpostgresql:Server": ("Database server", "Its databases are lost."),
    "azure-native:keyvault:Key": _VAULT_KEY,
    "azure-native:keyvault:Secret": _SECRET,
    "azure-native:keyvault:Vault": ("Vault", "Its keys, secrets and certificates go with it."),
    "azure-native:operationalinsights:Workspace": ("Log workspace", "Its logs are lost."),
    "azure-native:resources:ResourceGroup": ("Resource group", "Everything in it goes with it."),
    "azure-native:storage:BlobContainer": ("Blob container", "Its blobs are lost."),
    "azure-native:storage:FileShare": ("File share", "Its files are lost."),
    "azure-native:storage:StorageAccount": ("Storage account", "Its blobs and files are lost."),
    "keylatch:azure:VaultCertificate": ("Certificate", "Its private key is lost."),
    "keylatch:azure:VaultKey": _VAULT_KEY,
    "keylatch:azure:VaultSecret": _SECRET,
}
"""By type: what to call it, and what its end means."""

_HOLDS_ACCESS: Mapping[str, tuple[str, str]] = {
    "aws:iam/role:Role": ("Role", "Policies and grants that name it stop working."),
    "azure-native:managedidentity:UserAssignedIdentity": (
        "Identity",
        "Grants made to it outside this stack stop working.",
    ),
}

# A preview made with --show-secrets marks no secret, so a value is shown only where it cannot be one.
_PLAIN = frozenset(
    {
        *("name", "location", "region", "kind", "version", "charset", "collation"),
        *("customerMasterKeySpec", "keySpec", "keyUsage", "multiRegion"),
        *("resourceGroupName", "resourceName", "accountName", "containerName", "databaseName"),
        *("registryName", "serverName", "shareName", "vaultName", "workspaceName"),
    }
)


def data_losses(changes: Iterable[Step]) -> list[str]:
    steps = list(changes)
    return [*_ends(steps, HOLDS_DATA), *shortened_retentions(steps)]


def cut_offs(changes: Iterable[Step]) -> list[str]:
    """Identities that end, and keys and secrets that are switched off."""
    steps = list(changes)
    disabled = (
        f"{HOLDS_DATA[step.type][0]} {code(step.name)} is **disabled**. Nobody can use it."
        for step in steps
        if step.type in HOLDS_DATA and _is_disabled(step)
    )
    return [*_ends(steps, _HOLDS_ACCESS), *disabled]


def _ends(changes: Iterable[Step], types: Mapping[str, tuple[str, str]]) -> Iterator[str]:
    for step in changes:
        old = step.old_state or State()
        if step.type in types and step.op in ("delete", "replace") and not old.retain_on_delete:
            noun, meaning = types[step.type]
            fate = "**deleted**" if step.op == "delete" else f"**replaced**{_because(step, old)}"
            # A name that ends in a hyphen awaits the provider's suffix.
            yield f"{noun} {code(step.name.removesuffix('-'))} is {fate}. {meaning}"


def _because(step: Step, old: State) -> str:
    causes = [f"{code(path)} {_edit(path, old.value(path), step.state.value(path))}" for path in step.causes]
    return f", because {series(causes, most=8)}" if causes else ", though no property of its own forces that"


def _edit(path: str, old: object, new: object) -> str:
    if new == UNKNOWN:
        return "is not known until `up`"
    if path not in _PLAIN or not all(isinstance(value, str | bool) for value in (old, new)):
        return "changes"
    before, after = (str(value).lower() if isinstance(value, bool) else str(value) for value in (old, new))
    return f"changes from {code(before)} to {code(after)}"


def _is_disabled(step: Step) -> bool:
    old = step.old_state
    return step.op == "update" and any(
        old is not None and old.value(flag) is not False and step.state.value(flag) is False
        for flag in ("enabled", "isEnabled")
    )
