"""An AKS cluster whose pods can read the vault after one `up`.

Builds, in this order:
- the cluster's and the kubelet's identities, and the grants that AKS checks at creation, each with a gate;
- the cluster with its system pool, behind a guard against replacing it;
- the other pools, the admins' roles and the logs;
- what the workloads mount as, with its grants and gates.
"""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pulumi
from pulumi_azure_native import containerservice

from keylatch.azure.access.grants import RoleGrant
from keylatch.azure.access.principal import Principal
from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.cluster.args import KubernetesClusterArgs
from keylatch.azure.cluster.body import ADD_ON, ClusterParts, cluster_settings
from keylatch.azure.cluster.checks import check_cluster, checked_location
from keylatch.azure.cluster.managed_cluster import arm_cluster, find_running
from keylatch.azure.cluster.manifests import check_accounts_differ
from keylatch.azure.cluster.pools import user_pool
from keylatch.azure.cluster.ranges import ClusterRanges
from keylatch.azure.cluster.rules import (
    ASSIGN_IDENTITY,
    CLUSTER_ADMIN,
    CLUSTER_USER,
    ETCD_KEY,
    Upgrades,
    check_upgrade,
    holder_name,
)
from keylatch.azure.cluster.scale_sets import scale_set_identities
from keylatch.azure.cluster.wire import CLUSTER_CREATOR_GRANT
from keylatch.azure.cluster.workload import ClusterWorkload, Reader, grant_mounts
from keylatch.azure.identity.component import ManagedIdentity, own_identity
from keylatch.azure.resource_group.component import group_and_name
from keylatch.azure.vault.encryption import grant_encryption
from keylatch.core.component import Component
from keylatch.core.resources import PluginResource, known_in_preview, refusing, unprotected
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
    id: pulumi.Output[str]
    principal_id: pulumi.Output[str]
    client_id: pulumi.Output[str]
    principal: Principal


class KubernetesCluster(Component):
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
    workloads: dict[str, ClusterWorkload]

    def __init__(
        self, name: str, args: KubernetesClusterArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("keylatch:azure:KubernetesCluster", name, opts, renamed_from=args.renamed_from)
        name = self.pulumi_resource_name
        self._args = args
        with refusing(f"The cluster {self.entry}"):
            ranges, upgrades = check_cluster(name, args)
            running = find_running(self)
            if args.version and running.version and not args.allow_replace:
                check_upgrade(running.version, args.version)

        parts = self._prepare(ranges, upgrades, protect=self.is_protected)
        self.cluster = arm_cluster(self, args, parts, running)
        self._read_outputs()
        self.pools = {
            entry: user_pool(
                self,
                entry,
                pool,
                cluster_id=self.id,
                version=args.version,
                subnet_id=parts.subnet_id,
                running=running.pools.get(entry),
            )
            for entry, pool in args.pools.items()
        }
        self._admit_admins()
        self._send_logs()
        node = self._node_reader(parts)
        self.workloads = {
            entry: ClusterWorkload(self, args, entry, issuer=self.oidc_issuer, node=node)
            for entry in args.workloads
        }
        with refusing(f"The cluster {self.entry}"):
            # A renamed workload keeps its service account, which a new one may ask for.
            check_accounts_differ([each.account for each in self.workloads.values()])
        self.register_outputs({"id": self.id})

    def _prepare(self, ranges: ClusterRanges, upgrades: Upgrades, *, protect: bool) -> ClusterParts:
        """Its identities are user-assigned, since only those can be granted before the cluster exists."""
        name, args = self.pulumi_resource_name, self._args
        self.cluster_identity = identity = self._identity("cluster")
        self.kubelet_identity = kubelet = self._identity("kubelet")
        operator = RoleGrant(self, f"{name}-kubelet", kubelet.id, identity.principal, ASSIGN_IDENTITY.role)
        gates = [operator.gate(actions=ASSIGN_IDENTITY.actions, purpose=ASSIGN_IDENTITY.purpose)]
        subnet_id = encryption_set_id = etcd_key_id = None
        if args.subnet:
            subnet_id = args.subnet.use_for(
                CLUSTER_NODES,
                by=f"the cluster {name}",
                addresses=args.most_nodes,
                location=args.resource_group.location,
            )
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
            location=checked_location(self, args),
            ranges=ranges,
            upgrades=upgrades,
            identity=identity,
            kubelet=kubelet,
            subnet_id=subnet_id,
            encryption_set_id=encryption_set_id,
            etcd_key_id=etcd_key_id,
            gates=gates,
        )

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
        where = ["--subscription", cluster_id.split("/")[2], "--resource-group", group, "--name", name]
        private = [] if self._args.api_server_allow_ips else ["--public-fqdn"]
        fetch = shlex.join(["az", "aks", "get-credentials", *where, *private])
        return f"{fetch} && kubelogin convert-kubeconfig --login azurecli"

    def _admit_admins(self) -> None:
        name, listed = self.pulumi_resource_name, self._args.admins
        admins = {each.principal.name: each.principal for each in listed or ()}.values()
        # These come first, so that Azure refuses a wrong id or type before the creator gives up anything.
        users = [RoleGrant(self, name, self.id, admin, CLUSTER_USER).assignment for admin in admins]
        options = unprotected(self.child_options(*filter(None, users), provider=azure_plugin(self)))
        deployed = self.deployed_child(f"{name}/creator-admin", CLUSTER_CREATOR_GRANT.token)
        if deployed and not deployed.inputs["wanted"] and "admins" not in deployed.inputs:
            # Release 0.1.0 stored no list, and has already ended the creator's role.
            options = options.merge(pulumi.ResourceOptions(ignore_changes=["admins"]))
        inputs = {
            "cluster_id": self.id,
            "wanted": listed is None,
            "admins": None if listed is None else [admin.object_id for admin in admins],
        }
        creator = PluginResource(CLUSTER_CREATOR_GRANT, f"{name}/creator-admin", inputs, options)
        for admin in admins:
            RoleGrant(self, name, self.id, admin, CLUSTER_ADMIN, after=[creator])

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

    def _node_reader(self, parts: ClusterParts) -> Reader | None:
        args = self._args
        mounts = [mount for workload in args.workloads.values() for mount in workload.mounts]
        self.scale_set_identities = pulumi.Output.from_input({})
        if args.node_identity is None:
            return None
        if args.node_identity == "scaleSet":
            self.scale_set_identities, ready = scale_set_identities(
                self,
                args,
                mounts,
                cluster_id=self.id,
                settings=cluster_settings(args, parts),
                pools=list(self.pools.values()),
            )
            return Reader("", ready)
        identity = self.add_on_identity if args.node_identity == "addOn" else self.kubelet_identity
        return Reader(identity.client_id, [self.cluster, *grant_mounts(identity, mounts)])
