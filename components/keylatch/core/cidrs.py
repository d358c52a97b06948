"""IPv4 address ranges, as Azure's networks take them.

Limits: "Azure Virtual Network frequently asked questions" in Microsoft's documentation.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from ipaddress import IPv4Address, IPv4Interface, IPv4Network

from keylatch.core.errors import Refusal
from keylatch.core.names import shown

SMALLEST_SUBNET = 29
# Azure keeps the first four addresses of every subnet, and the last.
_RESERVED_ADDRESSES = 5
# Azure counts only the ranges of RFC 1918. Python's own `is_private` counts more.
_PRIVATE = (IPv4Network("10.0.0.0/8"), IPv4Network("172.16.0.0/12"), IPv4Network("192.168.0.0/16"))
_FORBIDDEN = {
    IPv4Network("224.0.0.0/4"): "multicast",
    IPv4Network("255.255.255.255/32"): "broadcast",
    IPv4Network("127.0.0.0/8"): "loopback",
    IPv4Network("169.254.0.0/16"): "link-local addresses",
    IPv4Network("168.63.129.16/32"): "Azure's own DNS",
}


def parse_range(text: str) -> IPv4Network:
    """Refuses a range with host bits set: either the address or the length may be the mistake."""
    try:
        parsed = IPv4Network(text, strict=False) if text.partition("/")[2].isdigit() else None
    except ValueError:
        parsed = None
    if parsed is None:
        raise Refusal(f"{shown(text)} is not a valid IPv4 range. Write it like 10.1.0.0/24.")
    if str(parsed) != text:
        raise Refusal(f"{text} does not start at the first address of its range. Did you mean {parsed}?")
    return parsed


def parse_address(text: str) -> IPv4Address:
    try:
        return IPv4Address(text)
    except ValueError:
        raise Refusal(f"{shown(text)} is not a valid IPv4 address. Write it like 10.1.0.4.") from None


def usable_addresses(subnet: IPv4Network) -> int:
    return max(0, subnet.num_addresses - _RESERVED_ADDRESSES)


def prefix_length_for(addresses: int) -> int:
    """The prefix length of the smallest subnet that has this many usable addresses."""
    return min(SMALLEST_SUBNET, 32 - (addresses + _RESERVED_ADDRESSES - 1).bit_length())


def first_overlap(wanted: IPv4Network, others: Iterable[IPv4Network]) -> IPv4Network | None:
    return next((other for other in others if wanted.overlaps(other)), None)


def address_space_problems(space: Sequence[IPv4Network]) -> Iterator[str]:
    if not space:
        yield "A network needs at least one range, such as 10.1.0.0/16."
    earlier = _Ranges()
    for each in space:
        if forbidden := first_overlap(each, _FORBIDDEN):
            yield f"{each} overlaps {forbidden}, which is for {_FORBIDDEN[forbidden]}. Use a private range."
        elif other := earlier.overlapping(each):
            yield f"{each} overlaps {other}. List each range once."
        earlier.add(each)


def subnet_problems(
    space: Sequence[IPv4Network], subnets: Mapping[str, IPv4Network]
) -> Iterator[tuple[str, str]]:
    """Each subnet that does not fit, with the reason."""
    whole, placed = _Ranges(space), _Ranges()
    names: dict[IPv4Network, str] = {}
    listed = ", ".join(map(str, space[:10])) + (f" and {len(space) - 10} more" if len(space) > 10 else "")

    @cache
    def advice(length: int) -> str:
        free = _free_range(length, space, _Ranges(subnets.values()))
        return f"{free} is free." if free else "Add a range to the address space."

    for name, subnet in subnets.items():
        if subnet.prefixlen > SMALLEST_SUBNET:
            yield name, f"{subnet} is too small. Azure's smallest subnet is a /{SMALLEST_SUBNET}."
        elif not whole.holding(subnet):
            yield name, f"{subnet} is outside the address space {listed}. {advice(subnet.prefixlen)}"
        elif other := placed.overlapping(subnet):
            yield name, f"{subnet} overlaps the subnet {names[other]}, {other}. {advice(subnet.prefixlen)}"
        placed.add(subnet)
        names.setdefault(subnet, name)


def public_rule(text: str, advice: str = "Allow its subnet with `allowSubnets`.") -> IPv4Network:
    """An address or a range for a service's firewall. `advice` is the fix for one that is not public."""
    try:
        typed = IPv4Interface(text)
    except ValueError:
        raise Refusal(
            f"{shown(text)} is not a valid IPv4 address or range. Write it like 20.1.2.3 or 20.1.2.0/24."
        ) from None
    allowed = typed.network
    if typed.ip != allowed.network_address:
        raise Refusal(f"{text!r} has two readings. Write {typed.ip} for one address, or {allowed}.")
    if allowed.is_loopback or any(map(allowed.subnet_of, _PRIVATE)):
        raise Refusal(f"{text!r} is private, and the firewall sees only public addresses. {advice}")
    return allowed


class _Ranges:
    """Two ranges overlap only if one holds the other, so a look-up takes one step for each prefix length."""

    def __init__(self, ranges: Iterable[IPv4Network] = ()) -> None:
        self._exactly: dict[tuple[int, int], IPv4Network] = {}
        self._first_within: dict[tuple[int, int], IPv4Network] = {}
        for each in ranges:
            self.add(each)

    def add(self, added: IPv4Network) -> None:
        prefixes = _prefixes(added)
        self._exactly[prefixes[-1]] = added
        for prefix in prefixes:
            self._first_within.setdefault(prefix, added)

    def holding(self, wanted: IPv4Network) -> IPv4Network | None:
        return next(filter(None, map(self._exactly.get, _prefixes(wanted))), None)

    def overlapping(self, wanted: IPv4Network) -> IPv4Network | None:
        return self.holding(wanted) or self._first_within.get(_prefixes(wanted)[-1])


def _prefixes(addresses: IPv4Network) -> list[tuple[int, int]]:
    """The length and the bits of each range that holds this one, down to itself."""
    start = int(addresses.network_address)
    return [(length, start >> (32 - length)) for length in range(addresses.prefixlen + 1)]


def _free_range(length: int, space: Sequence[IPv4Network], taken: _Ranges) -> IPv4Network | None:
    for each in (each for each in space if each.prefixlen <= length):
        start = int(each.network_address)
        while start <= int(each.broadcast_address):
            candidate = IPv4Network((start, length))
            if (other := taken.overlapping(candidate)) is None:
                return candidate
            start = int(max(candidate.broadcast_address, other.broadcast_address)) + 1
    return None
