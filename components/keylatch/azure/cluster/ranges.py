"""A cluster's service and pod ranges, which must avoid its network's and cannot change later.

Source: AKS docs, "Azure CNI Overlay networking", IP address planning.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network, ip_network

from keylatch.core.errors import Refusal

_RESERVED = ("169.254.0.0/16", "172.30.0.0/16", "172.31.0.0/16", "192.0.2.0/24")
# A cluster that left a range out has the first free one. Reordering these would replace it.
_SERVICE_CHOICES = ("10.245.0.0/16", "172.21.0.0/16", "100.65.0.0/16")
_POD_CHOICES = ("10.244.0.0/16", "172.20.0.0/16", "100.64.0.0/16")
_SERVICE_PREFIXES = range(13, 29)
_DNS_HOST = 10
_POD_ADDRESSES_PER_NODE = 256
# What AKS makes for a cluster that is given no subnet.
_MANAGED_NETWORK = "10.224.0.0/12"


@dataclass(frozen=True)
class ClusterRanges:
    services: str
    pods: str

    @property
    def dns_address(self) -> str:
        return str(IPv4Network(self.services)[_DNS_HOST])


def cluster_ranges(
    address_spaces: Sequence[str], nodes: int, services: str | None = None, pods: str | None = None
) -> ClusterRanges:
    """Checks the ranges that are given, and chooses the others. `nodes` is the most there can be."""
    taken = dict.fromkeys(_RESERVED, "which AKS reserves")
    for space in address_spaces or [_MANAGED_NETWORK]:
        if reserved := _overlap(space, _RESERVED):
            raise Refusal(
                f"The network {space} overlaps {reserved}, which AKS reserves. Use another network."
            )
        taken[space] = "the network's address space"
    for key, given in (("serviceRange", services), ("podRange", pods)):
        if given is not None:
            _check_form(key, given)
            if other := _overlap(given, taken):
                raise Refusal(
                    f"`{key}` {given} overlaps {other}, {taken[other]}. Leave it out to get a free one."
                )
            taken[given] = f"the `{key}`"
    services = services or _first_free("serviceRange", _SERVICE_CHOICES, taken)
    pods = pods or _first_free("podRange", _POD_CHOICES, taken)
    if IPv4Network(services).prefixlen not in _SERVICE_PREFIXES:
        raise Refusal(f"`serviceRange` {services} has a size that AKS cannot use. Give it from /13 to /28.")
    if (room := IPv4Network(pods).num_addresses // _POD_ADDRESSES_PER_NODE) < nodes:
        raise Refusal(
            f"The pod range {pods} has room for {room} nodes at a /24 each, and the pools can reach {nodes} "
            "during an upgrade. Set a larger `podRange`."
        )
    return ClusterRanges(services, pods)


def _check_form(key: str, given: str) -> None:
    try:
        parsed = IPv4Network(given)
    except ValueError as error:
        raise Refusal(f"`{key}` {given!r} is not a valid IPv4 range: {error}.") from None
    if str(parsed) != given:
        raise Refusal(f"`{key}` {given!r} needs a prefix length. Write it like 10.245.0.0/16.")


def _overlap(candidate: str, others: Iterable[str]) -> str | None:
    return next((other for other in others if ip_network(candidate).overlaps(ip_network(other))), None)


def _first_free(key: str, choices: Sequence[str], taken: Iterable[str]) -> str:
    for choice in choices:
        if not _overlap(choice, taken):
            return choice
    raise Refusal(f"Each of the usual ranges ({', '.join(choices)}) is in use. Set `{key}` to a free one.")
