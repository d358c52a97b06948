"""Which private DNS zones can hold a service's records, and which tags a zone can hold."""

import re
from collections.abc import Mapping
from typing import TypeVar

from keylatch.core.errors import Refusal
from keylatch.core.ownership import STACK_TAG
from keylatch.core.references import ArmId

DNS_ZONE_TYPE = "Microsoft.Network/privateDnsZones"
_MOST_TAGS = 15
T = TypeVar("T")


def check_zone(zone_id: str, wanted: str) -> None:
    """`wanted` is the name that the zone must have. With a leading dot, it is the name's required ending."""
    name = ArmId.parse(zone_id).require(DNS_ZONE_TYPE).name
    by_ending = wanted.startswith(".")
    if not (name.lower().endswith(wanted) if by_ending else name.lower() == wanted):
        needed = f"whose name ends in {wanted}" if by_ending else f"named {wanted}"
        raise Refusal(f"Clients would not find the records in the zone {name}. Give a zone {needed}.")


def zone_tags(tags: Mapping[str, T]) -> dict[str, T]:
    """Azure DNS rejects a sixteenth tag, and silently drops one with an unusual name.

    Sources: "Use tags to organize your Azure resources", and Azure/azure-rest-api-specs issue 11748.
    """
    plain = (name for name in tags if re.fullmatch(r"(?a)[A-Za-z_][\w.-]*", name))
    kept = sorted(plain, key=lambda name: (name != STACK_TAG, name.lower()))[:_MOST_TAGS]
    return {name: tags[name] for name in kept}
