"""A subnet's security rules, in the form that a network security group stores.

Limits: "Azure network security groups overview" in Microsoft's documentation.
"""

import re
from collections.abc import Mapping, Sequence
from ipaddress import IPv4Network
from typing import Annotated, Literal

from pydantic import AfterValidator

from keylatch.azure.base.names import SECURITY_RULE
from keylatch.core.cidrs import parse_address, parse_range
from keylatch.core.errors import Refusal
from keylatch.core.fields import one_or_many
from keylatch.core.spec import Items, Spec

_PRIORITIES = range(100, 4097)
_PRIORITY_STEP = 10
_SERVICE_TAG = r"[A-Z][A-Za-z0-9]+(\.[A-Za-z0-9]+)*"


class SecurityRule(Spec):
    """One rule of a subnet's security group. Azure's default rules follow the last."""

    name: Annotated[str, AfterValidator(SECURITY_RULE.check)]
    """Its name in the group."""
    sources: Annotated[Items[str], one_or_many(str)]
    """Addresses, ranges and names of subnets; or one service tag such as `Internet`; or `"*"`."""
    ports: Annotated[Items[int | str], one_or_many(int | str)]
    """Destination ports and ranges such as `8000-8080`, or `"*"`."""
    destinations: Annotated[Items[str], one_or_many(str)] = ("*",)
    """Written like `sources`."""
    access: Literal["allow", "deny"] = "allow"
    """What happens to traffic that matches."""
    direction: Literal["inbound", "outbound"] = "inbound"
    """Into the subnet, or out of it."""
    protocol: Literal["tcp", "udp", "icmp", "any"] = "tcp"
    """`icmp` needs `ports: "*"`."""
    priority: int | None = None
    """100 to 4096, and the lowest is tried first. Default: just after the rule before it."""


def stored_rules(rules: Sequence[SecurityRule], subnets: Mapping[str, IPv4Network]) -> list[SecurityRule]:
    """The rules with every priority filled in, and every subnet's name replaced by its range."""
    stored: list[SecurityRule] = []
    last = {"inbound": _PRIORITIES.start - _PRIORITY_STEP, "outbound": _PRIORITIES.start - _PRIORITY_STEP}
    for rule in rules:
        priority = last[rule.direction] + _PRIORITY_STEP if rule.priority is None else rule.priority
        last[rule.direction] = priority
        try:
            _check_name_and_priority(rule, priority, stored)
            resolved = {
                "priority": priority,
                "sources": _addresses(rule.sources, subnets),
                "destinations": _addresses(rule.destinations, subnets),
                "ports": _ports(rule),
            }
            stored.append(rule.model_copy(update=resolved))
        except Refusal as refusal:
            raise Refusal(f"In the rule {rule.name}: {refusal}") from None
    return stored


def _check_name_and_priority(rule: SecurityRule, priority: int, earlier: Sequence[SecurityRule]) -> None:
    if priority not in _PRIORITIES:
        raise Refusal(f"The priority {priority} is not between {_PRIORITIES[0]} and {_PRIORITIES[-1]}.")
    for other in earlier:
        if other.name.lower() == rule.name.lower():
            raise Refusal("An earlier rule has this name. Choose another.")
        if (other.direction, other.priority) == (rule.direction, priority):
            raise Refusal(f"{other.name} already has the priority {priority}. Choose another.")


def _addresses(given: Sequence[str], subnets: Mapping[str, IPv4Network]) -> list[str]:
    if not given:
        raise Refusal('An empty list of addresses matches nothing. For any address, write "*".')
    ranges: dict[IPv4Network, str] = {}
    for each in dict.fromkeys(given):
        if each in subnets:
            text = str(subnets[each])
        elif each == "*" or re.fullmatch(_SERVICE_TAG, each):
            if len(set(given)) > 1:
                raise Refusal(f"{each} cannot be combined with other addresses. Give it a rule of its own.")
            return [each]
        elif each[:1].isdigit():
            text = str(parse_range(each) if "/" in each else parse_address(each))
        else:
            raise Refusal(
                f"{each!r} is not an address, a service tag such as Internet, or one of the subnets "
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
    if rule.protocol == "icmp":
        raise Refusal('ICMP has no ports. Write `ports: "*"`.')
    if not ports:
        raise Refusal('An empty list of ports matches nothing. For any port, write "*".')
    taken: set[int] = set()
    for text in ports:
        bounds = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", text)
        span = range(int(bounds[1]), int(bounds[2] or bounds[1]) + 1) if bounds else range(0)
        if not span or span[-1] > 65535:
            raise Refusal(f'{text!r} is not a valid port. Write one like 443 or 8000-8080, or "*" alone.')
        if not taken.isdisjoint(span):
            raise Refusal(f"The ports {text} overlap earlier ones, which Azure rejects. List each once.")
        taken.update(span)
    return ports
