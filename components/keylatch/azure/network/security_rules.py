"""A subnet's security rules, in the form that a network security group stores.

Limits: "Azure network security groups overview" in Microsoft's documentation.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from ipaddress import IPv4Network
from typing import Literal

from keylatch.azure.base.names import SECURITY_RULE
from keylatch.core.cidrs import parse_address, parse_range
from keylatch.core.errors import Refusal

Protocol = Literal["tcp", "udp", "icmp", "any"]

_PRIORITIES = range(100, 4097)
_PRIORITY_STEP = 10
_SERVICE_TAG = r"[A-Z][A-Za-z0-9]+(\.[A-Za-z0-9]+)*"


@dataclass(frozen=True, kw_only=True)
class SecurityRule:
    name: str
    sources: Sequence[str]
    """Addresses, ranges and names of the network's subnets; or one service tag, or `*`."""
    ports: Sequence[int | str]
    """Destination ports and ranges such as `8000-8080`, or `*`."""
    destinations: Sequence[str] = ("*",)
    access: Literal["allow", "deny"] = "allow"
    direction: Literal["inbound", "outbound"] = "inbound"
    protocol: Protocol = "tcp"
    priority: int | None = None
    """The lowest number is tried first. Defaults to just after the rule before it."""


def stored_rules(rules: Sequence[SecurityRule], subnets: Mapping[str, IPv4Network]) -> list[SecurityRule]:
    """With every priority given, and every subnet's name replaced by its range."""
    stored: list[SecurityRule] = []
    last = {"inbound": _PRIORITIES.start - _PRIORITY_STEP, "outbound": _PRIORITIES.start - _PRIORITY_STEP}
    for rule in rules:
        SECURITY_RULE.check(rule.name)
        priority = last[rule.direction] + _PRIORITY_STEP if rule.priority is None else rule.priority
        last[rule.direction] = priority
        try:
            _check_place(rule, priority, stored)
            stored.append(
                replace(
                    rule,
                    priority=priority,
                    sources=_addresses(rule.sources, subnets),
                    destinations=_addresses(rule.destinations, subnets),
                    ports=_ports(rule),
                )
            )
        except Refusal as refusal:
            raise Refusal(f"In the rule {rule.name}: {refusal}") from None
    return stored


def _check_place(rule: SecurityRule, priority: int, earlier: Sequence[SecurityRule]) -> None:
    if priority not in _PRIORITIES:
        raise Refusal(f"The priority {priority} is not between {_PRIORITIES[0]} and {_PRIORITIES[-1]}.")
    for other in earlier:
        if other.name.lower() == rule.name.lower():
            raise Refusal("An earlier rule has this name. Choose another.")
        if (other.direction, other.priority) == (rule.direction, priority):
            raise Refusal(f"{other.name} has the priority {priority} already. Choose another.")


def _addresses(given: Sequence[str], subnets: Mapping[str, IPv4Network]) -> list[str]:
    if not given:
        raise Refusal('An empty list of addresses matches nothing. For any address, write "*".')
    ranges: dict[IPv4Network, str] = {}
    for each in dict.fromkeys(given):
        if each in subnets:
            text = str(subnets[each])
        elif each == "*" or re.fullmatch(_SERVICE_TAG, each):
            if len(set(given)) > 1:
                raise Refusal(f"Azure takes {each} only alone. Give it a rule of its own.")
            return [each]
        elif each[:1].isdigit():
            text = str(parse_range(each) if "/" in each else parse_address(each))
        else:
            raise Refusal(
                f"{each!r} is no address, no service tag such as Internet, and none of the subnets "
                f"{', '.join(subnets)}."
            )
        if other := next((ranges[known] for known in ranges if known.overlaps(IPv4Network(text))), None):
            raise Refusal(f"{each} overlaps {other}, which Azure rejects. Keep the wider one.")
        ranges[IPv4Network(text)] = text
    return list(ranges.values())


def _ports(rule: SecurityRule) -> list[str]:
    ports = list(dict.fromkeys(map(str, rule.ports)))
    if ports == ["*"]:
        return ports
    if not ports or rule.protocol == "icmp":
        raise Refusal('For any port, as ICMP must have, write "*".')
    taken: set[int] = set()
    for text in ports:
        bounds = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", text)
        span = range(int(bounds[1]), int(bounds[2] or bounds[1]) + 1) if bounds else range(0)
        if not span or span[-1] > 65535:
            raise Refusal(f'{text!r} is no port. Write one like 443 or 8000-8080, or "*" alone.')
        if not taken.isdisjoint(span):
            raise Refusal(f"The ports {text} overlap earlier ones, which Azure rejects. List each once.")
        taken.update(span)
    return ports
