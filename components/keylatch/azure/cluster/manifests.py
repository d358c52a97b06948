"""The Kubernetes YAML with which a workload mounts its keys, secrets and certificates.

Sources: the Azure Key Vault provider for Secrets Store CSI Driver, "Usage" and "Getting certificates and
keys"; AKS docs, "Use Microsoft Entra Workload ID".
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import yaml

from keylatch.core.azure_clouds import CLOUDS
from keylatch.core.errors import Refusal
from keylatch.core.references import ObjectKind

TOKEN_AUDIENCE = "api://AzureADTokenExchange"

_LONGEST_WORKLOAD = 45
_BUILT_IN_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")
_EXAMPLE_IMAGE = "registry.k8s.io/e2e-test-images/busybox:1.29-4"
# The driver's object type, and the end of the file's name. A vault's names have no dot, so no two files
# collide. A certificate's private key and chain come only through the secret of its name.
_FILES = {
    ObjectKind.SECRET: (("secret", ""),),
    ObjectKind.KEY: (("key", ".pub"),),
    ObjectKind.CERTIFICATE: (("secret", ".pem"), ("cert", ".crt")),
}


@dataclass(frozen=True)
class MountedObject:
    kind: ObjectKind
    name: str
    version: str | None = None


@dataclass(frozen=True)
class Account:
    """A workload as Kubernetes knows it."""

    workload: str
    namespace: str
    service_account: str
    federated: bool
    """It signs in as itself, not as its node."""

    @property
    def subject(self) -> str:
        return f"system:serviceaccount:{self.namespace}:{self.service_account}"

    def provider_class(self, volume: str) -> str:
        return f"{self.workload}.{volume}"


@dataclass(frozen=True)
class Volume:
    """One vault's objects: a SecretProviderClass names a single vault."""

    name: str
    vault_uri: str
    objects: Sequence[MountedObject]


def check_label(what: str, name: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", name):
        raise Refusal(
            f"{name!r} cannot name a {what} in Kubernetes. Use at most 63 lower-case letters, digits and "
            "hyphens, with no hyphen at either end."
        )
    return name


def check_workload_name(name: str) -> None:
    check_label("workload", name)
    if len(name) > _LONGEST_WORKLOAD:
        raise Refusal(f"{name!r} is too long for a workload. Use at most {_LONGEST_WORKLOAD} characters.")


def check_accounts_differ(accounts: Sequence[Account]) -> None:
    seen: dict[str, Account] = {}
    for account in accounts:
        first = seen.setdefault(account.subject, account)
        if first is not account:
            raise Refusal(
                f"The workloads {first.workload} and {account.workload} share the service account "
                f"{account.namespace}/{account.service_account}, so each could read what the other lists. "
                "Give each its own, or merge them."
            )


def volume_name(vault: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", vault.lower())[-63:].strip("-")


def manifest(account: Account, tenant_id: str, client_id: str, volumes: Sequence[Volume]) -> str:
    """`client_id` is empty for a node's system-assigned identity."""
    service_account = _object("v1", "ServiceAccount", account.service_account, account.namespace)
    if account.federated:
        service_account["metadata"]["annotations"] = {"azure.workload.identity/client-id": client_id}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": account.namespace}}
    return _documents(
        *([] if account.namespace in _BUILT_IN_NAMESPACES else [namespace]),
        service_account,
        *(_provider_class(account, tenant_id, client_id, volume) for volume in volumes),
    )


def example_pod(account: Account, volumes: Sequence[str]) -> str:
    pod = _object("v1", "Pod", f"{account.workload}-example", account.namespace)
    if account.federated:
        pod["metadata"]["labels"] = {"azure.workload.identity/use": "true"}
    container = {
        "name": "example",
        "image": _EXAMPLE_IMAGE,
        "command": ["sleep", "3600"],
        # So that a namespace under the restricted Pod Security Standard admits it.
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "runAsNonRoot": True,
            "runAsUser": 65534,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "volumeMounts": [
            {"name": name, "mountPath": f"/mnt/secrets/{name}", "readOnly": True} for name in volumes
        ],
    }
    pod["spec"] = {
        "serviceAccountName": account.service_account,
        "containers": [container],
        "volumes": [
            {
                "name": name,
                "csi": {
                    "driver": "secrets-store.csi.k8s.io",
                    "readOnly": True,
                    "volumeAttributes": {"secretProviderClass": account.provider_class(name)},
                },
            }
            for name in volumes
        ],
    }
    return _documents(pod)


def _provider_class(account: Account, tenant_id: str, client_id: str, volume: Volume) -> dict[str, Any]:
    vault, _, suffix = (urlsplit(volume.vault_uri).hostname or "").partition(".")
    files = [
        {
            "objectName": each.name,
            "objectType": object_type,
            **({"objectAlias": each.name + ending} if ending else {}),
            **({"objectVersion": each.version} if each.version else {}),
        }
        for each in volume.objects
        for object_type, ending in _FILES[each.kind]
    ]
    node = {"useVMManagedIdentity": "true", "userAssignedIdentityID": client_id}
    parameters = {
        "usePodIdentity": "false",
        **({"clientID": client_id} if account.federated else node),
        "cloudName": next(cloud.sdk_name for cloud in CLOUDS if cloud.vault_suffix == suffix),
        "tenantID": tenant_id,
        "keyvaultName": vault,
        # Every parameter is a string, so this is YAML in YAML in YAML.
        "objects": _documents({"array": [_documents(file) for file in files]}),
    }
    name = account.provider_class(volume.name)
    return {
        **_object("secrets-store.csi.x-k8s.io/v1", "SecretProviderClass", name, account.namespace),
        "spec": {"provider": "azure", "parameters": parameters},
    }


def _object(api_version: str, kind: str, name: str, namespace: str) -> dict[str, Any]:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}}


class _Dumper(yaml.SafeDumper):
    pass


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # Kubernetes reads `y` as true and `1e3` as a number. PyYAML does not, and would leave them bare.
    style = "|" if "\n" in text else "'" if re.fullmatch(r"[yYnN]|[-\d].*", text) else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def _documents(*documents: Mapping[str, Any]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False)
