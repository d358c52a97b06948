"""What one workload's pods need in order to mount their keys, secrets and certificates.

Builds, unless it mounts as its node: an identity, its federated credential, and its grants with their gates.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pulumi
from pulumi_azure_native import managedidentity

from keylatch.azure.access.principal import Identity, Principal
from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.cluster import manifests
from keylatch.azure.cluster.args import KubernetesClusterArgs, VaultMount, WorkloadArgs
from keylatch.azure.cluster.rules import holder_name, reader_of
from keylatch.azure.identity.component import ManagedIdentity, own_identity
from keylatch.azure.vault.base import Vault
from keylatch.core.component import Component
from keylatch.core.resources import unprotected, with_dependencies


@dataclass(frozen=True)
class Reader:
    """Whom a pod's mount signs in as."""

    client_id: pulumi.Input[str]
    """Empty for a node's system-assigned identity."""
    ready: Sequence[pulumi.Resource]


class ClusterWorkload(Component):
    """Pods that share a service account. It can be granted more than it mounts, if it has an identity."""

    identity: ManagedIdentity | None = None
    """None where it mounts as its node."""
    manifest: pulumi.Output[str]
    """Its Namespace, ServiceAccount and SecretProviderClasses. What takes it waits until they work."""
    example_pod: str

    def __init__(
        self,
        cluster: Component,
        args: KubernetesClusterArgs,
        entry: str,
        workload: WorkloadArgs,
        *,
        issuer: pulumi.Output[str],
        node: Reader | None,
    ) -> None:
        super().__init__(
            "keylatch:azure:ClusterWorkload",
            entry,
            unprotected(cluster.child_options()),
            renamed_from=workload.renamed_from,
            # No workload's name has an underscore, so no two of a stack's workloads share a Pulumi name.
            prefix=f"{cluster.pulumi_resource_name}_",
        )
        # Pods name their service account and their volumes' classes, so a rename changes neither.
        self.account = workload.account(self._names.name, args.node_identity)
        mounts = workload.mounts
        reader = node or self._federate(cluster, args, issuer, mounts)
        vaults = _by_volume(mounts)

        def render(values: list[str]) -> str:
            tenant_id, client_id, *uris = values
            volumes = [
                manifests.Volume(name, uri, [_mounted(mount) for mount in held])
                for (name, held), uri in zip(vaults.items(), uris, strict=True)
            ]
            return manifests.manifest(self.account, tenant_id, client_id, volumes)

        uris = [held[0].source.vault.uri for held in vaults.values()]
        known = pulumi.Output.all(azure_plugin(self).selector("tenant_id"), reader.client_id, *uris)
        self.manifest = with_dependencies(known.apply(render), *reader.ready)
        self.example_pod = manifests.example_pod(self.account, list(vaults))
        self.register_outputs({})

    @property
    def principal(self) -> Principal:
        if self.identity is None:
            raise self.refusal(
                f"The workload {self.entry} has no identity of its own, because its cluster sets "
                "`nodeIdentity`. Leave that out, or grant the nodes' identity, which every pod can use."
            )
        return self.identity.principal

    def _federate(
        self,
        cluster: Component,
        args: KubernetesClusterArgs,
        issuer: pulumi.Output[str],
        mounts: Sequence[VaultMount],
    ) -> Reader:
        self.identity = identity = own_identity(
            self,
            args.resource_group,
            known_as=holder_name(cluster.pulumi_resource_name, reader_of(self._names.name, None)),
            declared_as=holder_name(cluster.entry, reader_of(self.entry, None)),
            tags=args.tags,
        )
        credential = managedidentity.FederatedIdentityCredential(
            f"{self.pulumi_resource_name}/credential",
            federated_identity_credential_resource_name="kubernetes",
            resource_group_name=args.resource_group.name,
            resource_name_=identity.name,
            issuer=issuer,
            subject=self.account.subject,
            audiences=[manifests.TOKEN_AUDIENCE],
            opts=self.child_options(),
        )
        return Reader(identity.client_id, [credential, *grant_mounts(identity, mounts)])


def grant_mounts(identity: Identity, mounts: Iterable[VaultMount]) -> list[pulumi.Resource]:
    """Returns what must be done before the mounts work."""
    ready: list[pulumi.Resource] = []
    for mount in mounts:
        ready += [*mount.source.grant_read(identity).gates, *mount.source.resources]
    return ready


def _by_vault(mounts: Iterable[VaultMount]) -> dict[Vault, list[VaultMount]]:
    vaults: dict[Vault, list[VaultMount]] = {}
    for mount in mounts:
        vaults.setdefault(mount.source.vault, []).append(mount)
    return vaults


def _by_volume(mounts: Sequence[VaultMount]) -> Mapping[str, list[VaultMount]]:
    volumes: dict[str, list[VaultMount]] = {}
    for vault, held in _by_vault(mounts).items():
        name = manifests.volume_name(vault.pulumi_resource_name)
        if name in volumes:
            raise pulumi.RunError(f"Two vaults would both be mounted at /mnt/secrets/{name}. Rename one.")
        if len({mount.source.kind + mount.source.name.lower() for mount in held}) < len(held):
            raise pulumi.RunError(
                f"A workload reads two versions of one object in {vault.pulumi_resource_name}, and both "
                "would be mounted as one file. Keep one."
            )
        volumes[name] = held
    return volumes


def _mounted(mount: VaultMount) -> manifests.MountedObject:
    return manifests.MountedObject(mount.source.kind, mount.source.name, mount.version)
