"""What AKS demands of a cluster's names, versions and keys, and the roles that a cluster needs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from keylatch.azure.roles import Intent, Role, RoleUse
from keylatch.azure.vault.encryption_keys import KeyNeeds
from keylatch.core.cidrs import public_rule
from keylatch.core.errors import Refusal
from keylatch.core.names import AUTO_NAME_SUFFIX

NodeIdentity = Literal["addOn", "kubelet", "scaleSet"]
Tier = Literal["free", "standard"]
UpgradeChannel = Literal["none", "patch", "stable", "rapid", "node-image"]
NodeOsChannel = Literal["None", "Unmanaged", "SecurityPatch", "NodeImage"]

# Source: AKS docs, "Bring your own keys with Azure managed disks" and "Use KMS etcd encryption".
DISK_KEY = KeyNeeds("A disk encryption set")
ETCD_KEY = KeyNeeds("AKS's encryption of etcd", intent=Intent.DECRYPT, network="open")

READ_ENCRYPTION_SET = RoleUse(
    Role("reader", "Reader", "acdd72a7-3385-48ef-bd42-f606fba81ae7"),
    "may-read",
    actions=("Microsoft.Compute/diskEncryptionSets/read",),
)
ASSIGN_IDENTITY = RoleUse(
    Role("identity-operator", "Managed Identity Operator", "f1a07417-d97a-45cb-824c-7a7467783830"),
    "may-assign",
    actions=("Microsoft.ManagedIdentity/userAssignedIdentities/assign/action",),
)
CLUSTER_USER = Role(
    "cluster-user", "Azure Kubernetes Service Cluster User Role", "4abbcc35-e782-43d8-92c5-2d3f1bd2253f"
)
CLUSTER_ADMIN = Role(
    "cluster-admin", "Azure Kubernetes Service RBAC Cluster Admin", "b1ff04bb-8a4e-4dc4-8eb5-8693973ce19b"
)

_LONGEST_NAME = 63
_AUTOMATIC_SUFFIX = "-" + "x" * AUTO_NAME_SUFFIX
_LONGEST_NODE_GROUP = 80
_MOST_ALLOWED_RANGES = 200


def holder_name(cluster: str, identity: str) -> str:
    """What the grants of one of a cluster's identities are named after."""
    return f"clusters/{cluster}/{identity}"


def reader_of(workload: str, node_identity: NodeIdentity | None) -> str:
    """Which of a cluster's identities a workload's secrets are mounted as."""
    return node_identity or f"workloads/{workload}"


def check_cluster_name(entry: str, chosen: str | None) -> None:
    automatic = _LONGEST_NAME - len(_AUTOMATIC_SUFFIX)
    for name, longest in ((entry, _LONGEST_NAME if chosen else automatic), (chosen, _LONGEST_NAME)):
        if name is not None and (
            len(name) > longest or not re.fullmatch(r"(?ai)[a-z0-9]([-\w]*[a-z0-9])?", name)
        ):
            raise Refusal(
                f"{name!r} cannot name a cluster. Use at most {longest} letters, digits, hyphens and "
                "underscores, with a letter or digit at each end."
            )


def check_node_group_fits(group: str, entry: str, chosen: str | None, location: str) -> None:
    name = f"MC_{group}_{chosen or entry + _AUTOMATIC_SUFFIX}_{location}"
    if len(name) > _LONGEST_NODE_GROUP:
        raise Refusal(
            f"AKS would name the node resource group {name}, which is over {_LONGEST_NODE_GROUP} characters. "
            "Set a shorter `nodeResourceGroup`."
        )


def check_node_group_name(name: str) -> str:
    if not re.fullmatch(rf"[-\w.()]{{1,{_LONGEST_NODE_GROUP}}}(?<!\.)", name):
        raise Refusal(
            f"{name!r} cannot name a node resource group. Use at most {_LONGEST_NODE_GROUP} letters, digits, "
            "hyphens, underscores, brackets and dots."
        )
    return name


@dataclass(frozen=True)
class Upgrades:
    cluster: UpgradeChannel
    node_os: NodeOsChannel


def upgrades(
    version: str | None,
    channel: UpgradeChannel | None,
    node_os: NodeOsChannel | None,
    node_identity: NodeIdentity | None,
) -> Upgrades:
    """The channels to use. Patches are automatic, unless another setting rules that out."""
    parts = _numbers(version) if version is not None else ()
    if node_identity == "scaleSet":
        for key, given, allowed in (
            ("upgradeChannel", channel, ("none",)),
            ("nodeOsUpgradeChannel", node_os, ("Unmanaged", "None")),
        ):
            if given is not None and given not in allowed:
                raise Refusal(
                    f"`{key}: {given}` lets AKS rebuild the scale sets between deployments. That removes "
                    "their identities, and mounts then fail. Leave it out, or use another `nodeIdentity`."
                )
        return Upgrades("none", node_os or "Unmanaged")
    pins_patch = len(parts) == 3
    if (parts and channel in ("stable", "rapid")) or (pins_patch and channel == "patch"):
        raise Refusal(
            f"`upgradeChannel: {channel}` moves the cluster past `version` {version}, and AKS cannot go "
            'back. Leave `version` out, or pair a minor version such as "1.33" with the channel patch.'
        )
    if channel == "node-image" and node_os not in (None, "NodeImage"):
        raise Refusal(
            f"`upgradeChannel: node-image` rules out `nodeOsUpgradeChannel: {node_os}`. Remove one."
        )
    return Upgrades(channel or ("none" if pins_patch else "patch"), node_os or "NodeImage")


def check_upgrade(running: str, wanted: str) -> None:
    now, then = _numbers(running), _numbers(wanted)
    if then < now[: len(then)]:
        raise Refusal(f"It runs Kubernetes {running}, and AKS cannot go back to {wanted}. Raise `version`.")
    if then[:2] > (now[0], now[1] + 1):
        raise Refusal(
            f"It runs Kubernetes {running}, and AKS upgrades one minor version at a time. "
            f'Deploy `version: "{now[0]}.{now[1] + 1}"` before {wanted}.'
        )


def _numbers(version: str) -> tuple[int, ...]:
    if not re.fullmatch(r"(?a)\d+\.\d+(\.\d+)?", version):
        raise Refusal(
            f'{version!r} is not a valid Kubernetes version. Write it like "1.33" or "1.33.5", in quotes.'
        )
    return tuple(map(int, version.split(".")))


def allowed_ranges(addresses: Sequence[str]) -> list[str]:
    """Who may reach a public API server, as AKS stores it."""
    advice = "Give your egress address, or leave `apiServer` out for a private API server."
    ranges = {public_rule(address, advice) for address in addresses}
    if len(ranges) > _MOST_ALLOWED_RANGES:
        raise Refusal(f"AKS allows {_MOST_ALLOWED_RANGES} ranges, not {len(ranges)}. Merge some.")
    return [str(each) for each in sorted(ranges)]
