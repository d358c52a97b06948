"""The cluster as ARM takes it, behind a guard against replacing it.

A refresh copies every pool, the autoscaler's count and an upgrade's version into the cluster's inputs. They
are ignored for as long as the running cluster bears the digest of these settings. When the settings change
they are not, since the update would send them back stale.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

import pulumi
from pulumi_azure_native import containerservice as aks

from keylatch.azure.arm_pools import FIXED_AT_CREATION, pool_properties, runs_as_declared
from keylatch.azure.cluster_args import KubernetesClusterArgs
from keylatch.azure.managed_identity import ManagedIdentity
from keylatch.azure.placement import placement
from keylatch.azure.untyped_identity import UntypedIdentity
from keylatch.azure.vault import VaultObject
from keylatch.resources.azure_provider import azure_plugin
from keylatch.resources.base import look_up
from keylatch.resources.component import Component
from keylatch.resources.guard import Forecast, Guard
from keylatch.rules.cluster_ranges import ClusterRanges
from keylatch.rules.clusters import Upgrades, allowed_ranges
from keylatch.rules.facts import NEW, flag, key_path
from keylatch.rules.holders import CLUSTER
from keylatch.rules.node_pools import SYSTEM_POOL, NodePool
from keylatch.schema.clusters import CLUSTER_TAG, FIND_CLUSTER, FindClusterArguments, FoundCluster, FoundPool

ADD_ON = "azureKeyvaultSecretsProvider"

_OUTBOUND_TYPES = {
    "none": "loadBalancer",
    "natGateway": "userAssignedNATGateway",
    "routeTable": "userDefinedRouting",
}
_PRIVATE_API_SERVER = "apiServerAccessProfile.enablePrivateCluster"


class _ManagedCluster(UntypedIdentity, aks.ManagedCluster): ...


@dataclass(frozen=True, kw_only=True)
class ClusterParts:
    """What is worked out or built ahead of the cluster."""

    location: pulumi.Output[str]
    ranges: ClusterRanges
    upgrades: Upgrades
    identity: ManagedIdentity
    kubelet: ManagedIdentity
    subnet_id: pulumi.Output[str] | None
    encryption_set_id: pulumi.Output[str] | None
    etcd_key_id: pulumi.Output[str] | None
    gates: Sequence[pulumi.Resource]


def find_running(owner: Component) -> FoundCluster:
    marks = [_mark(owner.pulumi_resource_name)]
    return look_up(FIND_CLUSTER, FindClusterArguments(marks=marks), azure_plugin(owner))


def arm_cluster(
    owner: Component, args: KubernetesClusterArgs, parts: ClusterParts, running: FoundCluster
) -> aks.ManagedCluster:
    name, system_pool = owner.pulumi_resource_name, running.pools.get(SYSTEM_POOL)
    subnet, etcd_key = args.subnet, args.etcd_encryption_key
    # The body's outputs are not known here, so what they follow from stands in for them.
    sources = (subnet and (subnet.facts.name, subnet.address_prefixes), etcd_key and repr(etcd_key.args))
    fixed = digest(_system_pool_facts(args.system_pool))
    tag = f"{_mark(name)}.{fixed}.{digest([_body(name, args, parts, '', None), sources])}"
    # After a refresh the inputs' first pool may be another, with values that AKS filled in. That is no edit.
    of_the_pool = ("vnetSubnetID",) if fixed in running.tag.split(".") else FIXED_AT_CREATION
    replacing = [_PRIVATE_API_SERVER, *(f"agentPoolProfiles[0].{each}" for each in of_the_pool)]
    unchanged = running.tag == tag and runs_as_declared(args.system_pool, args.version, system_pool)
    options = pulumi.ResourceOptions(
        # The prefix follows the component's name, and a rename must not replace the cluster.
        ignore_changes=["dnsPrefix", *(["agentPoolProfiles", "kubernetesVersion"] if unchanged else [])],
        # AKS cannot change these, and the provider does not know it.
        replace_on_changes=replacing if args.allow_replace else [],
        # Two clusters cannot share a name or a node resource group.
        delete_before_replace=bool(args.name or args.node_resource_group),
    )
    if args.api_server_allow_ips and args.outbound_ip is None and _outbound_type(args) != "loadBalancer":
        pulumi.warn(
            "The nodes leave by their subnet's NAT gateway or route table. They cannot join the cluster "
            "unless `apiServer.allowIps` holds the public address that they leave by.",
            owner,
        )
    guard = _guard(owner, args, parts)
    cluster = _ManagedCluster(
        f"{name}-",
        resource_name_=args.name,
        **vars(_body(name, args, parts, tag, system_pool)),
        opts=guard.options(*parts.gates).merge(options),
    )
    guard.watch(cluster)
    return cluster


def digest(value: object) -> str:
    """Of plain values, dataclasses and the SDK's argument classes. All outputs count as one value."""
    text = json.dumps(
        value, sort_keys=True, default=lambda each: None if isinstance(each, pulumi.Output) else vars(each)
    )
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _mark(name: str) -> str:
    return digest([pulumi.get_project(), pulumi.get_stack(), name])


def _body(
    name: str, args: KubernetesClusterArgs, parts: ClusterParts, tag: str, system_pool: FoundPool | None
) -> aks.ManagedClusterArgs:
    inline_pool = pool_properties(args.system_pool, args.version, parts.subnet_id, system_pool)
    return aks.ManagedClusterArgs(
        resource_group_name=args.resource_group.name,
        location=parts.location,
        tags={**(args.tags or {}), CLUSTER_TAG: tag},
        sku=aks.ManagedClusterSKUArgs(name="Base", tier=args.tier.capitalize()),
        dns_prefix=re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") + "-aks",
        kubernetes_version=args.version,
        auto_upgrade_profile=aks.ManagedClusterAutoUpgradeProfileArgs(
            upgrade_channel=parts.upgrades.cluster, node_os_upgrade_channel=parts.upgrades.node_os
        ),
        agent_pool_profiles=[
            aks.ManagedClusterAgentPoolProfileArgs(name=SYSTEM_POOL, mode="System", **inline_pool)
        ],
        node_resource_group=args.node_resource_group,
        node_resource_group_profile=aks.ManagedClusterNodeResourceGroupProfileArgs(
            restriction_level="ReadOnly" if args.lock_node_resource_group else "Unrestricted"
        ),
        network_profile=_network(args, parts.ranges),
        api_server_access_profile=_api_server(args),
        enable_rbac=True,
        disable_local_accounts=True,
        aad_profile=aks.ManagedClusterAADProfileArgs(managed=True, enable_azure_rbac=True),
        identity=aks.ManagedClusterIdentityArgs(
            type=aks.ResourceIdentityType.USER_ASSIGNED, user_assigned_identities=[parts.identity.id]
        ),
        identity_profile={
            "kubeletidentity": aks.UserAssignedIdentityArgs(
                resource_id=parts.kubelet.id,
                client_id=parts.kubelet.client_id,
                object_id=parts.kubelet.principal_id,
            )
        },
        addon_profiles={
            ADD_ON: aks.ManagedClusterAddonProfileArgs(
                enabled=True, config={"enableSecretRotation": "true", "rotationPollInterval": "2m"}
            )
        },
        # On from the start, so that the first workload does not update the cluster.
        oidc_issuer_profile=aks.ManagedClusterOIDCIssuerProfileArgs(enabled=True),
        security_profile=aks.ManagedClusterSecurityProfileArgs(
            workload_identity=aks.ManagedClusterSecurityProfileWorkloadIdentityArgs(enabled=True),
            azure_key_vault_kms=None
            if parts.etcd_key_id is None
            else aks.AzureKeyVaultKmsArgs(
                enabled=True, key_id=parts.etcd_key_id, key_vault_network_access="Public"
            ),
        ),
        disk_encryption_set_id=parts.encryption_set_id,
    )


def _network(args: KubernetesClusterArgs, ranges: ClusterRanges) -> aks.ContainerServiceNetworkProfileArgs:
    # The SDK fills in 10.0.0.0/16 for a range that is left out, which is many a network's own.
    return aks.ContainerServiceNetworkProfileArgs(
        network_plugin="azure",
        network_plugin_mode="overlay",
        network_dataplane="cilium",
        network_policy="cilium",
        load_balancer_sku="standard",
        outbound_type=_outbound_type(args),
        service_cidr=ranges.services,
        dns_service_ip=ranges.dns_address,
        pod_cidr=ranges.pods,
    )


def _outbound_type(args: KubernetesClusterArgs) -> str:
    return _OUTBOUND_TYPES[args.subnet.outbound if args.subnet else "none"]


def _api_server(args: KubernetesClusterArgs) -> aks.ManagedClusterAPIServerAccessProfileArgs:
    if not args.api_server_allow_ips:
        # Public DNS then holds the private address, which works over a VPN and with custom DNS servers.
        # And with no zone to link to the network, the grant on the subnet is all that AKS needs.
        return aks.ManagedClusterAPIServerAccessProfileArgs(
            enable_private_cluster=True, private_dns_zone="none", enable_private_cluster_public_fqdn=True
        )
    ranges: list[pulumi.Input[str]] = [*allowed_ranges(args.api_server_allow_ips)]
    if args.outbound_ip is not None:
        # AKS lets its own load balancer's address in, and no other that the nodes leave by.
        ranges.append(pulumi.Output.format("{0}/32", args.outbound_ip))
    return aks.ManagedClusterAPIServerAccessProfileArgs(
        enable_private_cluster=False, authorized_ip_ranges=ranges
    )


def _system_pool_facts(pool: NodePool) -> dict[str, str]:
    return {
        "`systemPool.vmSize`": pool.vm_size,
        "`systemPool.zones`": str(sorted(set(pool.zones))),
        "`systemPool.maxPods`": str(pool.max_pods or "automatic"),
        "`systemPool.osDiskSizeGb`": str(pool.os_disk_size_gb or "automatic"),
        "`systemPool.encryptionAtHost`": str(pool.encryption_at_host).lower(),
    }


def _guard(owner: Component, args: KubernetesClusterArgs, parts: ClusterParts) -> Guard:
    name, pool, subnet = owner.pulumi_resource_name, args.system_pool, args.subnet
    return Guard(
        owner,
        name,
        deployed_id=owner.deployed_id(f"{name}-", CLUSTER),
        subject=f"the cluster {owner.entry}",
        loss="All that runs in it would be lost, and so would the disks of its persistent volumes.",
        identifying={
            **placement(args.resource_group, args.name),
            "nodeResourceGroup": args.node_resource_group or "",
            "subnet": Forecast(subnet.id.apply(str.lower), subnet.expected_id) if subnet else "",
            "outboundType": _outbound_type(args),
            "serviceRange": parts.ranges.services,
            "podRange": parts.ranges.pods,
            "apiServer": "public" if args.api_server_allow_ips else "private",
            "customerManagedKey": flag(args.disk_encryption_key),
            "systemPool.vmSize": pool.vm_size,
            "systemPool.zones": ",".join(map(str, sorted(set(pool.zones)))),
            "systemPool.maxPods": str(pool.max_pods or ""),
            "systemPool.osDiskSizeGb": str(pool.os_disk_size_gb or ""),
            "systemPool.encryptionAtHost": flag(pool.encryption_at_host),
        },
        # The old key's grant would go while data still rests on that key.
        permanent={
            "diskEncryptionKey": _key_fact(args.disk_encryption_key),
            "etcdEncryptionKey": _key_fact(args.etcd_encryption_key),
        },
        allow_replace=args.allow_replace,
        provider=azure_plugin(owner),
    )


def _key_fact(key: VaultObject | None) -> Forecast | str:
    if key is None:
        return ""
    expected = key.vault.expected_name.apply(
        lambda vault: NEW if vault == NEW else f"{vault}/keys/{key.name.lower()}"
    )
    return Forecast(key.versionless_id.apply(key_path), expected)
