"""What holds keys or data, and the paths by which `keylatch:allowDelete` consents to deleting it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from keylatch.core import names
from keylatch.core.errors import Refusal

ALLOW_DELETE = "keylatch:allowDelete"


@dataclass(frozen=True)
class Holder:
    noun: str
    component: str
    """The type of the component that stands for an entry of `section`."""
    section: str
    part: str = ""
    """The key of that entry under which it stands, unless it is the entry itself."""


def _section(section: str, component: str, *kinds: tuple[str, str, str]) -> dict[str, Holder]:
    return {token: Holder(noun, component, section, part) for token, noun, part in kinds}


VAULT = "azure-native:keyvault:Vault"
STORAGE_ACCOUNT = "azure-native:storage:StorageAccount"
FILE_SHARE = "azure-native:storage:FileShare"
SERVER = "azure-native:dbforpostgresql:Server"
DATABASE = "azure-native:dbforpostgresql:Database"
REGISTRY = "azure-native:containerregistry:Registry"
WORKSPACE = "azure-native:operationalinsights:Workspace"
CLUSTER = "azure-native:containerservice:ManagedCluster"
KMS_KEY = "aws:kms/key:Key"
KMS_IMPORTED_KEY = "aws:kms/externalKey:ExternalKey"

HOLDERS = {
    **_section(
        "vaults",
        "keylatch:azure:KeyVault",
        (VAULT, "vault", ""),
        ("keylatch:azure:VaultKey", "key", "keys"),
        ("keylatch:azure:VaultSecret", "secret", "secrets"),
        ("keylatch:azure:VaultCertificate", "certificate", "certificates"),
    ),
    **_section(
        "storageAccounts",
        "keylatch:azure:Storage",
        (STORAGE_ACCOUNT, "storage account", ""),
        ("azure-native:storage:BlobContainer", "blob container", "containers"),
        (FILE_SHARE, "file share", "shares"),
    ),
    **_section(
        "postgres",
        "keylatch:azure:Postgres",
        (SERVER, "PostgreSQL server", ""),
        (DATABASE, "database", "databases"),
    ),
    **_section("registries", "keylatch:azure:Registry", (REGISTRY, "registry", "")),
    **_section("logWorkspaces", "keylatch:azure:LogWorkspace", (WORKSPACE, "log workspace", "")),
    **_section("clusters", "keylatch:azure:KubernetesCluster", (CLUSTER, "cluster", "")),
    **_section(
        "kmsKeys",
        "keylatch:aws:KmsKey",
        (KMS_KEY, "KMS key", ""),
        (KMS_IMPORTED_KEY, "KMS key", ""),
        ("aws:kms/replicaKey:ReplicaKey", "replica of a KMS key", "replicas"),
        ("aws:kms/replicaExternalKey:ReplicaExternalKey", "replica of a KMS key", "replicas"),
    ),
}
"""By resource type."""

SECTIONS = list(dict.fromkeys(holder.section for holder in HOLDERS.values()))


def consented_paths(text: str | None) -> list[str]:
    """From the setting as the engine hands it over."""
    try:
        paths = json.loads(text or "[]")
    except (ValueError, RecursionError):
        paths = None
    if not (isinstance(paths, list) and all(isinstance(each, str) for each in paths)):
        raise Refusal(f"{names.shown(text)} is not a list of paths. Write it like [kmsKeys/orders].")
    for path in paths:
        if (section := path.partition("/")[0]) not in SECTIONS:
            raise Refusal(
                f"{names.shown(path)} does not start with a section that holds keys or data. "
                f"{names.choices(section, SECTIONS)}"
            )
    return [path.rstrip("/") for path in paths]


def covers(consent: str, path: str) -> bool:
    return f"{path}/".startswith(f"{consent}/")


def consent_line(paths: Iterable[str]) -> str:
    """A name from Python may hold what YAML would read as syntax."""
    plain = (each if all(map(names.ENTRY.allows, each.split("/"))) else json.dumps(each) for each in paths)
    return f"{ALLOW_DELETE}: [{', '.join(plain)}]"


def lingering_consent(consent: str) -> str:
    return (
        f"{names.shown(consent)} is still declared, so a later edit could delete it, or anything under it, "
        "without being refused. Remove it from this list."
    )
