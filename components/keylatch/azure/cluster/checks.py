"""What is refused of a cluster's arguments before anything is built."""

import pulumi

from keylatch.azure.base.resources import Region, region_of
from keylatch.azure.cluster import manifests, node_pools
from keylatch.azure.cluster import rules as clusters
from keylatch.azure.cluster.args import KubernetesClusterArgs
from keylatch.azure.cluster.ranges import ClusterRanges, cluster_ranges
from keylatch.azure.cluster.workload import account_of
from keylatch.core.component import Component
from keylatch.core.resources import refusing


def check_cluster(name: str, args: KubernetesClusterArgs) -> tuple[ClusterRanges, clusters.Upgrades]:
    """Returns what was chosen where the arguments are silent."""
    clusters.check_cluster_name(name, args.name)
    if args.node_resource_group is not None:
        clusters.check_node_group_name(args.node_resource_group)
    clusters.check_node_group_lock(args.lock_node_resource_group, args.node_identity)
    clusters.allowed_ranges(args.api_server_allow_ips)
    node_pools.check_pool(args.system_pool, system=True)
    for entry, pool in args.pools.items():
        node_pools.check_pool_name(entry)
        node_pools.check_pool(pool, system=False)
    accounts = [account_of(args, workload, workload) for workload in args.workloads]
    for account in accounts:
        manifests.check_workload_name(account.workload)
        manifests.check_label("namespace", account.namespace)
        manifests.check_label("service account", account.service_account)
    manifests.check_accounts_differ(accounts)
    address_space = args.subnet.address_space if args.subnet else ()
    return (
        cluster_ranges(address_space, args.most_nodes, args.service_range, args.pod_range),
        clusters.upgrades(
            args.version, args.upgrade_channel, args.node_os_upgrade_channel, args.node_identity
        ),
    )


def checked_location(cluster: Component, args: KubernetesClusterArgs) -> pulumi.Output[str]:
    """The location, once it is known to have the pools' zones. Several regions have none."""
    location = args.resource_group.location
    if not any(pool.zones for pool in args.all_pools.values()):
        return location

    def checked(region: Region) -> str:
        with refusing(f"The cluster {cluster.pulumi_resource_name}"):
            node_pools.check_zones(args.all_pools, region.name, region.zones)
        return region.name

    return region_of(cluster, location).apply(checked)
