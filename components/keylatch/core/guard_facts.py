"""The facts that a guard compares.

Keys and values are in users' state. A key is a setting as the stack file spells it, and empty text is a
setting that was left out. Only facts that both sides have are compared, so a release may add one.
"""

import re
from collections.abc import Mapping
from typing import Any

from keylatch.core.ownership import digest

NEW = "a new one"
"""Stands for the id of something that this run makes. It is never stored."""


def flag(value: object) -> str:
    return "true" if value else "false"


def key_path(url: str) -> str:
    """`VAULT/keys/NAME`, from a key's URL."""
    return re.sub(r"^https://([^.]+)[^/]*", r"\1", url).lower()


def masked(secret: str) -> str:
    return f"sha256:{digest(secret)}"


def edits(before: Mapping[str, str], after: Mapping[str, str]) -> str:
    """What differs, in words."""
    return " and ".join(
        f"`{fact}` changes from {before[fact] or 'unset'} to {after[fact] or 'unset'}"
        for fact in sorted(before.keys() & after.keys())
        if after[fact] not in (before[fact], masked(before[fact])) and before[fact] != masked(after[fact])
    )


_FORMAT_1_KEYS = {
    "its name": "name",
    "its location": "location",
    "its subscription": "subscription",
    "its resource group": "resourceGroup",
    "its subnet": "subnet",
    "its range": "addressPrefix",
    "its delegation": "delegation",
    "its charset": "charset",
    "its collation": "collation",
    "its encryption": "customerManagedKey",
    "its disks' key": "customerManagedKey",
    "its backups' redundancy": "backups.geoRedundant",
    "redundancy across zones": "zoneRedundant",
    "its node resource group": "nodeResourceGroup",
    "its outbound type": "outboundType",
    "its service range": "serviceRange",
    "its pod range": "podRange",
    "its API server": "apiServer",
}
_FORMAT_1_VALUES = {
    "customerManagedKey": {
        **dict.fromkeys(("a vault's key", "customer-managed"), "true"),
        **dict.fromkeys(("Microsoft's keys", "Azure's"), "false"),
    },
    "backups.geoRedundant": {"geographic": "true", "regional": "false"},
    "zoneRedundant": {"on": "true", "off": "false"},
}


def migrated(stored: Mapping[str, Any]) -> dict[str, str]:
    """Format 1 of the state stored English phrases. A fact that was stored encrypted is left out."""
    facts = {}
    for phrase, value in stored.items():
        if not isinstance(value, str):
            continue
        key = _FORMAT_1_KEYS.get(phrase, phrase.strip("`"))
        facts[key] = value if key == phrase and key != "material" else _migrated_value(key, value)
    if "its subscription" in stored and "name" in facts:
        facts["existing"] = flag(facts["name"].endswith(" (existing)"))
        facts["name"] = facts["name"].removesuffix(" (existing)")
    return facts


def _migrated_value(key: str, value: str) -> str:
    if value in ("automatic", "AKS's own", "made by KMS"):
        return ""
    if key == "material":
        return re.sub(r"imported \(SHA-256 (\w+)\.\.\.\)", r"sha256:\1", value)
    if key == "subnet":
        return value.lower()
    if key == "systemPool.zones":
        return ",".join(re.findall(r"\d+", value))
    if key.endswith("EncryptionKey"):
        return key_path(value)
    return _FORMAT_1_VALUES.get(key, {}).get(value, value)
