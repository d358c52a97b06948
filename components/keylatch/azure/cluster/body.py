"""A cluster's settings in the form that the provider takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pulumi

from keylatch.azure.cluster.args import KubernetesClusterArgs
from keylatch.azure.cluster.ranges import ClusterRanges
from keylatch.azure.cluster.rules import allowed_ranges
from keylatch.azure.identity.component import ManagedIdentity

ADD_ON = "azureKeyvaultSecretsProvider"

_OUTBOUND_TYPES = {
    "none": "loadBalancer",
    "natGateway": "userAssignedNATGateway",
    "routeTable": "userDefinedRouting",
}


@dataclass(frozen=True, kw_only=True)
class ClusterParts:
    """What is worked out or built ahead of the cluster."""

    location: pulumi.Output[str]
    ranges: ClusterRanges
    identity: ManagedIdentity
    kubelet: ManagedIdentity
    subnet_id: pulumi.Output[str] | None
    encryption_set_id: pulumi.Output[str] | None
    etcd_key_id: pulumi.Output[str] | None
    gates: Sequence[pulumi.Resource]


def cluster_settings(args: KubernetesClusterArgs, parts: ClusterParts) -> dict[str, Any]:
    """All but its names, its pools and its version. They are plain mappings, to be compared with state."""
    kms = {"enabled": True, "key_id": parts.etcd_key_id, "key_vault_network_access": "Public"}
    return {
        "tags": dict(args.tags or {}),
        "sku": {"name": "Base", "tier": args.tier.capitalize()},
        "auto_upgrade_profile": {
            "upgrade_channel": args.upgrades.cluster,
            "node_os_upgrade_channel": args.upgrades.node_os,
        },
        "node_resource_group": args.node_resource_group,
        "node_resource_group_profile": {
            "restriction_level": "ReadOnly" if args.lock_node_resource_group else "Unrestricted"
        },
        "network_profile": {
            "network_plugin": "azure",
            "network_plugin_mode": "overlay",
            "network_dataplane": "cilium",
            "network_policy": "cilium",
            "load_balancer_sku": "standard",
            "outbound_type": outbound_type(args),
            # AKS's default for services is 10.0.0.0/16, which many networks use.
            "service_cidr": parts.ranges.services,
            "dns_service_ip": parts.ranges.dns_address,
            "pod_cidr": parts.ranges.pods,
        },
        "api_server_access_profile": _api_server(args),
        "enable_rbac": True,
        "disable_local_accounts": True,
        "aad_profile": {"managed": True, "enable_azure_rbac": True},
        "identity": {"type": "UserAssigned", "user_assigned_identities": [parts.identity.id]},
        "identity_profile": {
            "kubeletidentity": {
                "resource_id": parts.kubelet.id,
                "client_id": parts.kubelet.client_id,
                "object_id": parts.kubelet.principal_id,
            }
        },
        "addon_profiles": {
            ADD_ON: {
                "enabled": True,
                "config": {"enableSecretRotation": "true", "rotationPollInterval": "2m"},
            }
        },
        # On from the start, so that the first workload does not update the cluster.
        "oidc_issuer_profile": {"enabled": True},
        "security_profile": {
            "workload_identity": {"enabled": True},
            **({} if parts.etcd_key_id is None else {"azure_key_vault_kms": kms}),
        },
        "disk_encryption_set_id": parts.encryption_set_id,
    }


def outbound_type(args: KubernetesClusterArgs) -> str:
    return _OUTBOUND_TYPES[args.subnet.outbound if args.subnet else "none"]


def _api_server(args: KubernetesClusterArgs) -> dict[str, Any]:
    if not args.api_server_allow_ips:
        # Public DNS then holds the private address, which works over a VPN and with custom DNS servers.
        # And with no zone to link to the network, the grant on the subnet is all that AKS needs.
        return {
            "enable_private_cluster": True,
            "private_dns_zone": "none",
            "enable_private_cluster_public_fqdn": True,
        }
    ranges: list[pulumi.Input[str]] = [*allowed_ranges(args.api_server_allow_ips)]
    if args.outbound_ip is not None:
        # AKS lets its own load balancer's address in, but no other egress address of the nodes.
        ranges.append(pulumi.Output.format("{0}/32", args.outbound_ip))
    return {"enable_private_cluster": False, "authorized_ip_ranges": ranges}
