"""The `clusters` section."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, Field

from keylatch.azure.access.settings import Principal, check_principals
from keylatch.azure.base.spec import check_azure_tags
from keylatch.azure.cluster import manifests
from keylatch.azure.cluster import rules as clusters
from keylatch.azure.cluster.node_pools import (
    DEFAULT_VM_SIZE,
    ENCRYPTION_AT_HOST,
    Autoscale,
    NodePool,
    check_pool,
    check_pool_name,
)
from keylatch.azure.cluster.ranges import cluster_ranges
from keylatch.azure.cluster.rules import DISK_KEY, ETCD_KEY, NodeIdentity, NodeOsChannel, Tier, UpgradeChannel
from keylatch.azure.logs.spec import resolve_workspace
from keylatch.azure.network.needs import SubnetNeed
from keylatch.azure.network.spec import NETWORK
from keylatch.azure.registry.spec import resolve_registry
from keylatch.azure.roles import Intent
from keylatch.azure.subscription.spec import FEATURES
from keylatch.azure.vault.encryption_keys import KeyNeeds
from keylatch.azure.vault.needs import (
    ImplicitIdentity,
    OwnObject,
    VaultNeed,
    check_encryption_key,
    encryption_need,
    find_own_object,
)
from keylatch.core.fields import Ref
from keylatch.core.findings import KeyPath
from keylatch.core.references import Local, Reference
from keylatch.core.spec import Entry, Tags
from keylatch.rules.subnet_uses import CLUSTER_NODES
from keylatch.stack.model import Settings, StackContext, entries


class AutoscaleSettings(Settings):
    """The limits within which AKS adds and removes nodes."""

    min: int = Field(ge=0)
    """The fewest nodes. The system pool needs one."""
    max: int = Field(ge=1)
    """The most nodes."""


class PoolSettings(Settings):
    """Linux nodes of one size. Only their count, labels and taints can change in place."""

    vm_size: str = DEFAULT_VM_SIZE
    """The size of each node. On the system pool, `auto` lets AKS pick one that there is quota for."""
    count: int | None = None
    """How many nodes. Default: one, or what `autoscale` decides."""
    autoscale: AutoscaleSettings | None = None
    """Lets AKS decide the count. Default: the count is fixed."""
    zones: tuple[int, ...] = ()
    """Availability zones to spread over, like `[1, 2, 3]`."""
    max_pods: int | None = None
    """Pods per node. Default: 250."""
    os_disk_size_gb: int | None = None
    """Each node's system disk. Default: AKS chooses by the VM size."""
    encryption_at_host: bool = False
    """Also encrypts temporary disks and caches. Needs `Microsoft.Compute/EncryptionAtHost` in `features`."""
    labels: dict[str, str] = {}
    """Kubernetes labels for its nodes."""
    taints: tuple[str, ...] = ()
    """Kubernetes taints, like `gpu=true:NoSchedule`."""

    @property
    def pool(self) -> NodePool:
        autoscale = Autoscale(self.autoscale.min, self.autoscale.max) if self.autoscale else None
        return NodePool(**{**dict(self), "autoscale": autoscale})

    def check_in_stack(self, at: StackContext) -> None:
        system = at.path[2] == "systemPool"
        if not system:
            with at.checking():
                check_pool_name(at.entry)
        with at.checking():
            check_pool(self.pool, system=system)
        if self.encryption_at_host and ENCRYPTION_AT_HOST.lower() not in map(str.lower, at.stack[FEATURES]):
            (at / "encryptionAtHost").refuse(
                f"The subscription must opt in to this first. Add {ENCRYPTION_AT_HOST} to `features`."
            )


def _label(what: str) -> AfterValidator:
    def checked(name: str) -> str:
        manifests.check_label(what, name)
        return name

    return AfterValidator(checked)


class WorkloadSettings(Entry, Settings):
    """Pods that share a service account, and what they may read."""

    namespace: Annotated[str, _label("namespace")]
    """The Kubernetes namespace that its pods run in."""
    service_account: Annotated[str, _label("service account")] | None = None
    """Its Kubernetes service account. Default: the workload's name."""
    reads: tuple[Ref, ...] = ()
    """The secrets, certificates and public keys that its pods mount."""

    def account(self, entry: str, *, federated: bool) -> manifests.Account:
        return manifests.Account(entry, self.namespace, self.service_account or entry, federated)

    def own_objects(self, at: StackContext) -> dict[int, OwnObject]:
        """Those of `reads` that are in the stack's own vaults, by their position."""
        found = (find_own_object(at.stack, reference) for reference in self.reads)
        return {index: target for index, target in enumerate(found) if target}

    def check_in_stack(self, at: StackContext) -> None:
        with at.checking():
            manifests.check_workload_name(at.entry)
        for index, target in self.own_objects(at).items():
            if not target.settings.enabled:
                (at / "reads" / index).refuse(
                    f"{str(self.reads[index])!r} is disabled, and one object that cannot be read fails the "
                    "whole mount. Enable it, or remove it here."
                )


class ApiServerSettings(Settings):
    """Gives the API server a public address."""

    allow_ips: tuple[str, ...] = Field(min_length=1)
    """The public IPv4 addresses and ranges that may reach it. The stack's own NAT gateway is added."""

    def check_in_stack(self, at: StackContext) -> None:
        with (at / "allowIps").checking():
            clusters.allowed_ranges(self.allow_ips)


class ClusterSettings(Entry, Settings):
    """An AKS cluster, and what its workloads may read."""

    cloud = "azure"

    name: str | None = None
    """Its name in Azure. Default: the entry's name and a random suffix."""
    tier: Tier = "free"
    """`standard` adds an uptime guarantee, at a charge."""
    version: str | None = None
    """The Kubernetes version, in quotes: `"1.33"`. Default: AKS's default when the cluster is made."""
    upgrade_channel: UpgradeChannel | None = None
    """Automatic upgrades. Default: `patch`, or `none` with a patch `version` or `nodeIdentity: scaleSet`."""
    node_os_upgrade_channel: NodeOsChannel | None = None
    """How nodes get OS updates. Default: `NodeImage`, or `Unmanaged` with `nodeIdentity: scaleSet`."""
    system_pool: PoolSettings = PoolSettings()
    """The pool that runs AKS's own pods. Default: one node."""
    pools: dict[str, PoolSettings] = {}
    """Further pools."""
    subnet: Ref | None = None
    """The nodes' subnet: an entry of `network.subnets`, or an ARM id. Default: a network that AKS makes."""
    service_range: str | None = None
    """The addresses of Kubernetes services. Default: a /16 that the network leaves free."""
    pod_range: str | None = None
    """The addresses of pods, a /24 for each node. Default: a /16 that the network leaves free."""
    api_server: ApiServerSettings | None = None
    """Opens the API server to some public addresses. Default: it is private."""
    admins: tuple[Principal, ...] | None = None
    """Who may do everything in the cluster. Default: the stack's `deployers`, or else its creator."""
    logs: Ref | None = None
    """Where the control plane's logs go: an entry of `logWorkspaces`, or an ARM id. Default: nowhere."""
    registries: tuple[Ref, ...] = ()
    """What the nodes may pull from: entries of `registries`, or ARM ids."""
    workloads: dict[str, WorkloadSettings] = {}
    """Each gets the access that it lists, and the YAML that mounts it."""
    node_identity: NodeIdentity | None = None
    """Mounts as an identity of the nodes, which every pod can use. Default: an identity per workload."""
    disk_encryption_key: Ref | None = None
    """A key for the nodes' disks, chosen at creation. Default: Azure's own."""
    etcd_encryption_key: Ref | None = None
    """A key for Kubernetes secrets in etcd. It cannot be removed later. Default: Azure's own."""
    node_resource_group: str | None = None
    """The group that AKS makes for the nodes. Default: `MC_<group>_<cluster>_<location>`."""
    lock_node_resource_group: bool = False
    """Keeps everyone but AKS from changing what is in that group."""
    allow_replace: bool = False
    """Lets an edit replace the cluster, which loses all that runs in it."""
    tags: Tags = {}
    """Added to the stack's tags."""

    @property
    def most_nodes(self) -> int:
        return sum(each.pool.most_nodes for each in (self.system_pool, *self.pools.values()))

    def fixed_name(self, entry: str) -> str | None:
        return self.name

    def subnet_needs(self, path: KeyPath) -> Iterable[SubnetNeed]:
        if self.subnet:
            by = f"the cluster {path[-1]}"
            yield SubnetNeed(self.subnet, CLUSTER_NODES, (*path, "subnet"), by, self.most_nodes)

    def vault_needs(self, path: KeyPath) -> Iterable[VaultNeed]:
        for key, reference, needs, identity in self._encryption_keys():
            yield encryption_need(ImplicitIdentity((*path, identity)), reference, needs, (*path, key))
        for entry, workload in self.workloads.items():
            reader = ImplicitIdentity((*path, clusters.reader_of(entry, self.node_identity)))
            for index, reference in enumerate(workload.reads):
                yield VaultNeed(reader, reference, Intent.READ, (*path, "workloads", entry, "reads", index))

    def check_in_stack(self, at: StackContext) -> None:
        check_azure_tags(self.tags, at / "tags", marks=1)
        with (at / "name" if self.name else at).checking():
            clusters.check_cluster_name(at.entry, self.name)
        with at.checking():
            clusters.upgrades(
                self.version, self.upgrade_channel, self.node_os_upgrade_channel, self.node_identity
            )
        with (at / "lockNodeResourceGroup").checking():
            clusters.check_node_group_lock(self.lock_node_resource_group, self.node_identity)
        if self.node_resource_group is not None:
            with (at / "nodeResourceGroup").checking():
                clusters.check_node_group_name(self.node_resource_group)
        with (at / "workloads").checking():
            federated = self.node_identity is None
            manifests.check_accounts_differ(
                [each.account(entry, federated=federated) for entry, each in self.workloads.items()]
            )
        for key, reference, needs, _ in self._encryption_keys():
            check_encryption_key(reference, needs, at / key)
        self._check_references(at)
        self._check_network(at)
        self._check_firewalls(at)
        if self.node_identity == "scaleSet":
            (at / "nodeIdentity").warn(
                "Microsoft does not support editing a cluster's scale sets, and AKS may undo the edit. "
                "Run `pulumi up --refresh` after each upgrade, or leave this out to use workload identity."
            )

    def _encryption_keys(self) -> Iterable[tuple[str, Reference, KeyNeeds, str]]:
        """Each with its place in the file, and the identity that uses it."""
        if self.disk_encryption_key:
            yield "diskEncryptionKey", self.disk_encryption_key, DISK_KEY, "disks"
        if self.etcd_encryption_key:
            yield "etcdEncryptionKey", self.etcd_encryption_key, ETCD_KEY, "cluster"

    def _check_references(self, at: StackContext) -> None:
        if self.logs:
            with (at / "logs").checking():
                resolve_workspace(at.stack, self.logs)
        for index, registry in enumerate(self.registries):
            with (at / "registries" / index).checking():
                resolve_registry(at.stack, registry)
        check_principals(self.admins or (), at / "admins")

    def _check_network(self, at: StackContext) -> None:
        """An existing subnet's network is checked at preview instead, when it has been looked up."""
        network = at.stack[NETWORK]
        if self.subnet is None or (network and isinstance(self.subnet.target, Local)):
            address_space = network.address_space if self.subnet and network else ()
            with at.checking():
                cluster_ranges(address_space, self.most_nodes, self.service_range, self.pod_range)

    def _check_firewalls(self, at: StackContext) -> None:
        """A mount calls the vault from its node, and is no trusted service."""
        for entry, workload in self.workloads.items():
            for index, target in workload.own_objects(at).items():
                if not target.vault_settings.admits(self.subnet):
                    (at / "workloads" / entry / "reads" / index).warn(
                        f"The firewall of the vault {target.vault!r} does not list the cluster's subnet. The "
                        "mount fails unless `allowIps` holds the address that the nodes leave by."
                    )


CLUSTERS = entries("clusters", ClusterSettings, "AKS clusters, and what their workloads may read.")
