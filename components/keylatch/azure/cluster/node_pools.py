"""A node pool, and what AKS demands of one.

Sources: AKS docs, "Create node pools", "Manage system node pools", "Use labels" and "Quotas, VM size
restrictions, and region availability".
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from keylatch.core.errors import Refusal

SYSTEM_POOL = "system"
DEFAULT_VM_SIZE = "Standard_D2s_v5"
AUTOMATIC_VM_SIZE = "auto"
SURGE_PERCENT = 10
ENCRYPTION_AT_HOST = "Microsoft.Compute/EncryptionAtHost"

_MOST_NODES = 1000
_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_KEY = rf"([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?{_WORD}"
_TAINT = rf"{_KEY}(=({_WORD})?)?:(NoSchedule|PreferNoSchedule|NoExecute)"
_RESERVED_LABEL = r"(kubernetes\.azure\.com|kubernetes\.io)/.*|agentpool|storageprofile|storagetier"


@dataclass(frozen=True)
class Autoscale:
    min: int
    max: int


@dataclass(frozen=True, kw_only=True)
class NodePool:
    vm_size: str = DEFAULT_VM_SIZE
    """The system pool also takes "auto": AKS then picks a size that the subscription has quota for."""
    count: int | None = None
    """Defaults to one node. Leave it out with `autoscale`."""
    autoscale: Autoscale | None = None
    zones: Sequence[int] = ()
    max_pods: int | None = None
    """Per node. AKS's default is 250."""
    os_disk_size_gb: int | None = None
    encryption_at_host: bool = False
    """Needs the feature Microsoft.Compute/EncryptionAtHost."""
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: Sequence[str] = ()

    @property
    def limits(self) -> Autoscale:
        count = 1 if self.count is None else self.count
        return self.autoscale or Autoscale(count, count)

    @property
    def most_nodes(self) -> int:
        """An upgrade adds nodes before it drains the old ones."""
        return self.limits.max + math.ceil(self.limits.max * SURGE_PERCENT / 100)

    def count_from(self, running: int | None) -> int:
        """The count to send, which leaves a pool where the autoscaler has put it."""
        return min(max(running or 0, self.limits.min), self.limits.max)


def check_pool_name(name: str) -> None:
    if name == SYSTEM_POOL:
        raise Refusal(f"{name} is the system pool's name. Set that pool in `systemPool`, or choose another.")
    if not re.fullmatch(r"[a-z][a-z0-9]{0,11}", name):
        raise Refusal(
            f"{name!r} cannot name a pool. Use 1 to 12 lower-case letters and digits, a letter first."
        )


def check_pool(pool: NodePool, *, system: bool) -> None:
    if pool.autoscale and pool.count is not None:
        raise Refusal(f"`count` is {pool.count}, but `autoscale` decides the count. Leave one of them out.")
    least, limits = int(system), pool.limits
    if not least <= limits.min <= limits.max <= _MOST_NODES:
        asked = f"{limits.min} to {limits.max}" if pool.autoscale else limits.min
        raise Refusal(f"This pool cannot have {asked} nodes. It takes from {least} up to {_MOST_NODES}.")
    if pool.vm_size == AUTOMATIC_VM_SIZE:
        if not system:
            raise Refusal(f"Only the system pool takes `vmSize: auto`. Name one, such as {DEFAULT_VM_SIZE}.")
    elif not re.fullmatch(r"(?i)Standard_[\w-]+", pool.vm_size):
        raise Refusal(f"{pool.vm_size!r} is no VM size. Write it in full, such as {DEFAULT_VM_SIZE}.")
    if not set(pool.zones) <= {1, 2, 3, 4}:
        raise Refusal(f"{list(pool.zones)} are not zones. Number them from 1, such as [1, 2, 3].")
    fewest_pods = 30 if system else 10
    if pool.max_pods is not None and not fewest_pods <= pool.max_pods <= 250:
        raise Refusal(f"`maxPods` is {pool.max_pods}. This pool takes from {fewest_pods} to 250.")
    if pool.os_disk_size_gb is not None and not 30 <= pool.os_disk_size_gb <= 2048:
        raise Refusal(f"`osDiskSizeGb` is {pool.os_disk_size_gb}. It takes from 30 to 2048.")
    _check_scheduling(pool)
    if system:
        _check_system_pool(pool)


def check_zones(pools: Mapping[str, NodePool], location: str, offered: Sequence[str]) -> None:
    for name, pool in pools.items():
        if lacking := [str(zone) for zone in pool.zones if str(zone) not in offered]:
            has = f"only the zones {', '.join(offered)}" if offered else "no availability zones"
            raise Refusal(
                f"{location} has {has}. Remove {', '.join(lacking)} from `zones` of the pool {name}."
            )


def _check_scheduling(pool: NodePool) -> None:
    for key, value in pool.labels.items():
        if re.fullmatch(_RESERVED_LABEL, key):
            raise Refusal(f"AKS reserves the label {key}. Use a name of your own.")
        if not re.fullmatch(_KEY, key) or not re.fullmatch(f"({_WORD})?", value):
            raise Refusal(
                f"{key!r}: {value!r} is no Kubernetes label. Each side takes at most 63 letters, digits, "
                "hyphens, underscores and dots."
            )
    for taint in pool.taints:
        if not re.fullmatch(_TAINT, taint):
            raise Refusal(
                f"{taint!r} is no taint. Write key=value:NoSchedule, or end in PreferNoSchedule or NoExecute."
            )


def _check_system_pool(pool: NodePool) -> None:
    if re.match(r"(?i)Standard_(B\d|[A-Z]+1(?!\d))", pool.vm_size):
        raise Refusal(
            f"A system pool cannot use {pool.vm_size}: AKS takes neither the B series nor a single vCPU. "
            f"Use a size such as {DEFAULT_VM_SIZE}."
        )
    for taint in pool.taints:
        if not taint.startswith("CriticalAddonsOnly=") and not taint.endswith(":PreferNoSchedule"):
            raise Refusal(
                f"The taint {taint} would keep AKS's own pods off the system pool. "
                "Use CriticalAddonsOnly=true:NoSchedule."
            )
