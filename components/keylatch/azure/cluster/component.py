"""An AKS cluster whose pods can read the vault after one `up`.

Builds, in this order:
- the cluster's and the kubelet's identities, and the grants that AKS checks at creation, each with a gate;
- the cluster with its system pool, behind a guard against replacing it;
- the other pools, the admins' roles and the logs;
- what the workloads mount as, with its grants and gates.
"""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import pulumi
from pulumi_azure_native import containerservice

from keylatch.azure.access.grants import RoleGrant
from keylatch.azure.access.principal import Principal
from keylatch.azure.base.resources import Region, region_of
from keylatch.azure.cluster.admins import admit_admins
from keylatch.azure.cluster.args import KubernetesClusterArgs, VaultMount, WorkloadArgs
from keylatch.azure.cluster.body import ADD_ON, ClusterParts, cluster_settings
from keylatch.azure.cluster.managed_cluster import arm_cluster, find_running
from keylatch.azure.cluster.manifests import check_accounts_differ
from keylatch.azure.cluster.node_pools import NodePool, check_zones
from keylatch.azure.cluster.pools import user_pool
from keylatch.azure.cluster.ranges import ClusterRanges, cluster_ranges
from keylatch.azure.cluster.rules import (
    ASSIGN_IDENTITY,
    ETCD_KEY,
    check_node_group_fits,
    check_upgrade,
    holder_name,
)
from keylatch.azure.cluster.scale_sets import scale_set_identities
from keylatch.azure.cluster.workload import ClusterWorkload, Reader, grant_mounts
from keylatch.azure.identity.component import ManagedIdentity, own_identity
from keylatch.azure.resource_group.component import group_and_name
from keylatch.azure.vault.encryption import grant_encryption
from keylatch.core.arguments import added_entry, arguments, keywords_of
from keylatch.core.component import Component
from keylatch.core.references import ArmId
from keylatch.core.resources import known_in_preview, unprotected
from keylatch.rules.subnet_uses import CLUSTER_NODES

# `kube-audit` is left out: it repeats `kube-audit-admin` with every read added, at many times the cost.
_LOG_CATEGORIES = (
    "kube-apiserver",
    "kube-audit-admin",
    "kube-controller-manager",
    "cluster-autoscaler",
    "guard",
)


@dataclass(frozen=True)
class AddOnIdentity:
    """The identity that AKS makes for the Key Vault add-on. Every pod on a node can use it."""

    id: pulumi.Output[str]
    principal_id: pulumi.Output[str]
    client_id: pulumi.Output[str]
    principal: Principal


class KubernetesCluster(Component):
    """An AKS cluster with the Key Vault add-on. It is private, and signs users in through Entra alone."""

    id: pulumi.Output[str]
    name: pulumi.Output[str]
    node_resource_group: pulumi.Output[str]
    oidc_issuer: pulumi.Output[str]
    sign_in: pulumi.Output[str]
    """The command that points `kubectl` at the cluster, as whoever runs it."""
    cluster_identity: ManagedIdentity
    """The control plane's. It is on no node, so no mount can use it."""
    kubelet_identity: ManagedIdentity
    """Pulls images."""
    add_on_identity: AddOnIdentity
    """The Key Vault add-on's."""
    scale_set_identities: pulumi.Output[dict[str, str]]
    """Principal ids by scale set. Empty unless `node_identity` is `scaleSet`."""
    pools: dict[str, containerservice.AgentPool]
    """All but the system pool."""
    workloads: dict[str, ClusterWorkload]

    @overload
    def __init__(
        self, resource_name: str, args: KubernetesClusterArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None: ...
    @overload
    @keywords_of(KubernetesClusterArgs)
    def __init__(self) -> None: ...
    def __init__(self, resource_name: str, args: object = None, opts: Any = None, **keywords: Any) -> None:
        self._args = args = arguments(KubernetesClusterArgs, resource_name, args, keywords)
        super().__init__(
            "keylatch:azure:KubernetesCluster", resource_name, opts, renamed_from=args.renamed_from
        )
        self._subject = f"The cluster {self.entry}"
        ranges = self._ranges(args)
        self._running = find_running(self)
        if args.version and self._running.version and not args.allow_replace:
            with self.refusing(self._subject):
                check_upgrade(self._running.version, args.version)

        self._parts = self._prepare(ranges)
        self.cluster = arm_cluster(self, args, self._parts, self._running)
        self._read_outputs()
        self.pools, self.workloads = {}, {}
        for entry, pool in args.pools.items():
            self._make_pool(entry, pool, self.id)
        admit_admins(self, self.id, args.admins)
        self._send_logs()
        self.scale_set_identities = pulumi.Output.from_input({})
        node = self._node_reader([mount for each in args.workloads.values() for mount in each.mounts])
        self._make_workloads(args.workloads, node)
        self.register_outputs({"id": self.id})

    @keywords_of(NodePool)
    def add_pool(self, name: str, **keywords: Any) -> containerservice.AgentPool:
        """The same pool as an entry of `pools`."""
        self._refuse_with_scale_set_identity("add_pool", "pools")
        if name in self.pools:
            raise self.refusal(f"{self._subject} already has a pool named {name}. Choose another name.")
        pool = arguments(NodePool, name, None, keywords)
        grown = self._args.model_copy(update={"pools": {**self._args.pools, name: pool}})
        self._ranges(arguments(KubernetesClusterArgs, self.entry, grown, {}))
        self._reserve_addresses(pool.most_nodes)
        self._args = grown
        checked = pulumi.Output.all(self.id, self._location_with_zones({name: pool}))
        return self._make_pool(name, pool, checked.apply(lambda both: str(both[0])))

    @keywords_of(WorkloadArgs)
    def add_workload(self, name: str, **keywords: Any) -> ClusterWorkload:
        """The same workload as an entry of `workloads`."""
        self._refuse_with_scale_set_identity("add_workload", "workloads")
        workload = added_entry(WorkloadArgs, name, keywords, self._args.workloads)
        self._args = self._args.model_copy(update={"workloads": {**self._args.workloads, name: workload}})
        self._make_workloads({name: workload}, self._node_reader(workload.mounts))
        return self.workloads[name]

    if not TYPE_CHECKING:  # So that a type checker refuses a cluster as a grantee too.

        @property
        def principal(self) -> Principal:
            raise pulumi.RunError(
                f"{self._subject} has several identities, and its pods cannot use the cluster's own. "
                "Grant one of its `workloads`, or its kubelet_identity, add_on_identity or cluster_identity."
            )

    def _refuse_with_scale_set_identity(self, method: str, argument: str) -> None:
        if self._args.node_identity == "scaleSet":
            raise self.refusal(
                f"{self._subject}: {method} does not work with `nodeIdentity: scaleSet`, where one resource "
                f"grants all pools what all workloads read. Pass `{argument}` to the constructor."
            )

    def _ranges(self, args: KubernetesClusterArgs) -> ClusterRanges:
        address_space = args.subnet.address_space if args.subnet else ()
        with self.refusing(self._subject):
            return cluster_ranges(address_space, args.most_nodes, args.service_range, args.pod_range)

    def _prepare(self, ranges: ClusterRanges) -> ClusterParts:
        """Its identities are user-assigned, since only those can be granted before the cluster exists."""
        name, args, protect = self.pulumi_resource_name, self._args, self.is_protected
        self.cluster_identity = identity = self._identity("cluster")
        self.kubelet_identity = kubelet = self._identity("kubelet")
        operator = RoleGrant(self, f"{name}-kubelet", kubelet.id, identity.principal, ASSIGN_IDENTITY.role)
        gates = [operator.gate(actions=ASSIGN_IDENTITY.actions, purpose=ASSIGN_IDENTITY.purpose)]
        subnet_id = self._reserve_addresses(args.most_nodes)
        encryption_set_id = etcd_key_id = None
        if args.subnet:
            gates += args.subnet.grant_network_contributor(identity).gates
        if args.disk_encryption_key:
            # The provider's compute module is slow to load, and most clusters do without it.
            from keylatch.azure.cluster.disks import encryption_set

            encryption_set_id = encryption_set(
                self,
                args,
                args.disk_encryption_key,
                identity=self._identity("disks"),
                cluster_identity=identity,
                protect=protect,
            )
        if args.etcd_encryption_key:
            etcd_key_id = grant_encryption(args.etcd_encryption_key, identity, ETCD_KEY, protect=protect).id
        for registry in args.registries:
            # The cluster does not wait for these: an owner may take days, and nodes retry their pulls.
            registry.grant_pull(kubelet)
        return ClusterParts(
            location=self._checked_location(),
            ranges=ranges,
            identity=identity,
            kubelet=kubelet,
            subnet_id=subnet_id,
            encryption_set_id=encryption_set_id,
            etcd_key_id=etcd_key_id,
            gates=gates,
        )

    def _reserve_addresses(self, nodes: int) -> pulumi.Output[str] | None:
        """The subnet's id, if it has room for them."""
        subnet, location = self._args.subnet, self._args.resource_group.location
        by = f"the cluster {self.pulumi_resource_name}"
        return subnet.use_for(CLUSTER_NODES, by=by, addresses=nodes, location=location) if subnet else None

    def _checked_location(self) -> pulumi.Output[str]:
        args = self._args
        location = self._location_with_zones(args.all_pools)
        if args.node_resource_group is not None:
            return location

        def checked(both: list[str]) -> str:
            with self.refusing(self._subject):
                check_node_group_fits(both[0], self.pulumi_resource_name, args.name, both[1])
            return both[1]

        return pulumi.Output.all(args.resource_group.name_pattern, location).apply(checked)

    def _location_with_zones(self, pools: Mapping[str, NodePool]) -> pulumi.Output[str]:
        """The location, once it is known to have the pools' zones. Several regions have none."""
        location = self._args.resource_group.location
        if not any(pool.zones for pool in pools.values()):
            return location

        def checked(region: Region) -> str:
            with self.refusing(self._subject):
                check_zones(pools, region.name, region.zones)
            return region.name

        return region_of(self, location).apply(checked)

    def _identity(self, which: str) -> ManagedIdentity:
        return own_identity(
            self,
            self._args.resource_group,
            known_as=holder_name(self.pulumi_resource_name, which),
            declared_as=holder_name(self.entry, which),
            tags=self._args.tags,
            suffix=which,
        )

    def _read_outputs(self) -> None:
        cluster = self.cluster

        def ask(cluster_id: str) -> pulumi.Output[containerservice.GetManagedClusterResult]:
            group, name = group_and_name(cluster_id)
            return containerservice.get_managed_cluster_output(
                resource_group_name=group, resource_name=name, opts=pulumi.InvokeOutputOptions(parent=self)
            )

        def lasting(read: Callable[[Any], Any]) -> pulumi.Output[Any]:
            return known_in_preview(cluster, read(cluster), lambda cluster_id: read(ask(cluster_id)))

        self.id, self.name = cluster.id, cluster.id.apply(lambda cluster_id: group_and_name(cluster_id)[1])
        self.sign_in = self.id.apply(self._sign_in_command)
        self.node_resource_group = lasting(lambda found: found.node_resource_group)
        self.oidc_issuer = lasting(lambda found: found.oidc_issuer_profile.issuer_url)
        add_on = lasting(lambda found: found.addon_profiles[ADD_ON].identity)
        principal = Principal(
            holder_name(self.pulumi_resource_name, "addOn"),
            add_on.object_id,
            declared_as=holder_name(self.entry, "addOn"),
        )
        self.add_on_identity = AddOnIdentity(
            add_on.resource_id, add_on.object_id, add_on.client_id, principal
        )

    def _sign_in_command(self, cluster_id: str) -> str:
        group, name = group_and_name(cluster_id)
        where = [
            "--subscription",
            ArmId.split(cluster_id).subscription,
            "--resource-group",
            group,
            "--name",
            name,
        ]
        private = [] if self._args.api_server_allow_ips else ["--public-fqdn"]
        fetch = shlex.join(["az", "aks", "get-credentials", *where, *private])
        return f"{fetch} && kubelogin convert-kubeconfig --login azurecli"

    def _make_pool(
        self, entry: str, pool: NodePool, cluster_id: pulumi.Output[str]
    ) -> containerservice.AgentPool:
        self.pools[entry] = user_pool(
            self,
            entry,
            pool,
            cluster_id=cluster_id,
            version=self._args.version,
            subnet_id=self._parts.subnet_id,
            running=self._running.pools.get(entry),
        )
        return self.pools[entry]

    def _send_logs(self) -> None:
        if self._args.logs is None:
            return
        from pulumi_azure_native import monitor

        monitor.DiagnosticSetting(
            f"{self.pulumi_resource_name}/logs",
            name="control-plane",
            resource_uri=self.id,
            workspace_id=self._args.logs.id,
            log_analytics_destination_type="Dedicated",
            logs=[
                monitor.DiagnosticsLogSettingsArgs(category=category, enabled=True)
                for category in _LOG_CATEGORIES
            ],
            opts=unprotected(self.child_options()),
        )

    def _node_reader(self, mounts: Sequence[VaultMount]) -> Reader | None:
        """Grants `mounts` to the nodes' identity, if the workloads mount as that."""
        args = self._args
        if args.node_identity is None:
            return None
        if args.node_identity == "scaleSet":
            self.scale_set_identities, ready = scale_set_identities(
                self,
                args,
                mounts,
                cluster_id=self.id,
                settings=cluster_settings(args, self._parts),
                pools=list(self.pools.values()),
            )
            return Reader("", ready)
        identity = self.add_on_identity if args.node_identity == "addOn" else self.kubelet_identity
        return Reader(identity.client_id, [self.cluster, *grant_mounts(identity, mounts)])

    def _make_workloads(self, workloads: Mapping[str, WorkloadArgs], node: Reader | None) -> None:
        for entry, workload in workloads.items():
            self.workloads[entry] = ClusterWorkload(
                self, self._args, entry, workload, issuer=self.oidc_issuer, node=node
            )
        with self.refusing(self._subject):
            # A renamed workload keeps its service account, which a new one may ask for.
            check_accounts_differ([each.account for each in self.workloads.values()])
