"""What a Kubernetes cluster is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pulumi

from keylatch.azure.access.principal import Identity
from keylatch.azure.cluster.node_pools import SYSTEM_POOL
from keylatch.azure.cluster.node_pools import Autoscale as Autoscale
from keylatch.azure.cluster.node_pools import NodePool as NodePool
from keylatch.azure.cluster.rules import NodeIdentity, NodeOsChannel, Tier, UpgradeChannel
from keylatch.azure.logs.component import Workspace
from keylatch.azure.network.subnet import Subnet
from keylatch.azure.registry.component import ImageRegistry
from keylatch.azure.resource_group.component import ResourceGroup
from keylatch.azure.vault.base import VaultObject
from keylatch.core.spec import Tags


@dataclass(frozen=True)
class VaultMount:
    """A key, secret or certificate as a pod gets it. Without `version`, its files follow rotation."""

    source: VaultObject
    version: str | None = None


@dataclass(frozen=True, kw_only=True)
class WorkloadArgs:
    namespace: str
    service_account: str | None = None
    """Defaults to the workload's name."""
    reads: Sequence[VaultObject | VaultMount] = ()
    renamed_from: str | None = None

    @property
    def mounts(self) -> list[VaultMount]:
        return list(
            dict.fromkeys(each if isinstance(each, VaultMount) else VaultMount(each) for each in self.reads)
        )


@dataclass(frozen=True, kw_only=True)
class KubernetesClusterArgs:
    resource_group: ResourceGroup
    name: str | None = None
    """Defaults to the component's name with a random suffix."""
    tier: Tier = "free"
    version: str | None = None
    """Such as "1.33". Defaults to AKS's choice at creation."""
    upgrade_channel: UpgradeChannel | None = None
    """Defaults to `patch`, unless `version` names a patch or `node_identity` is `scaleSet`."""
    node_os_upgrade_channel: NodeOsChannel | None = None
    system_pool: NodePool = field(default_factory=NodePool)
    pools: Mapping[str, NodePool] = field(default_factory=dict)
    subnet: Subnet | None = None
    """Defaults to a network that AKS makes."""
    service_range: str | None = None
    pod_range: str | None = None
    """Like `service_range`, it defaults to one that the network leaves free."""
    api_server_allow_ips: Sequence[str] = ()
    """Makes the API server public, to these alone. Defaults to a private one."""
    outbound_ip: pulumi.Input[str | None] = None
    """The address of the subnet's NAT gateway or firewall, which a public API server must let in."""
    admins: Sequence[Identity] | None = None
    """Defaults to whoever creates the cluster."""
    logs: Workspace | None = None
    registries: Sequence[ImageRegistry] = ()
    workloads: Mapping[str, WorkloadArgs] = field(default_factory=dict)
    node_identity: NodeIdentity | None = None
    """Mounts as an identity that every pod on a node can use. Defaults to an identity per workload."""
    disk_encryption_key: VaultObject | None = None
    etcd_encryption_key: VaultObject | None = None
    node_resource_group: str | None = None
    lock_node_resource_group: bool = False
    allow_replace: bool = False
    renamed_from: str | None = None
    """The name that it was first deployed under."""
    tags: Tags | None = None

    @property
    def all_pools(self) -> dict[str, NodePool]:
        return {SYSTEM_POOL: self.system_pool, **self.pools}

    @property
    def most_nodes(self) -> int:
        return sum(pool.most_nodes for pool in self.all_pools.values())
