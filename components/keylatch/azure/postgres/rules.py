"""What a PostgreSQL flexible server accepts.

Sources: the Azure Database for PostgreSQL documentation on compute, storage, backups and data encryption.
"""

import re
import string
from collections.abc import Iterator
from datetime import timedelta
from typing import Literal

from keylatch.azure.base.names import ResourceName
from keylatch.azure.vault.encryption_keys import KeyNeeds
from keylatch.core.errors import Refusal
from keylatch.core.names import NameRule, shown

PORT = 5432
POSTGRES_KEY_NEEDS = KeyNeeds("PostgreSQL", follows_rotation=True)
# How long Microsoft's page on the server's data encryption says to keep a former key available.
FORMER_KEY_PERIOD = timedelta(hours=2)
Version = Literal[14, 15, 16, 17, 18]
StorageGb = Literal[32, 64, 128, 256, 512, 1024, 2048, 4095, 4096, 8192, 16384, 32767]
HighAvailability = Literal["zoneRedundant", "sameZone"]

SERVER = ResourceName(
    "PostgreSQL server",
    3,
    63,
    r"[a-z0-9]([a-z0-9-]*[a-z0-9])?",
    "lower-case letters, digits and inner hyphens",
    separator="-",
)
DATABASE = NameRule(
    "database name",
    r"[A-Za-z_][A-Za-z0-9_-]{0,62}",
    "up to 63 letters, digits, underscores and hyphens, with a letter or underscore first",
)
PARAMETER = NameRule(
    "server parameter", r"[A-Za-z][A-Za-z0-9_.]*", "its name in PostgreSQL, such as azure.extensions"
)
_LOGIN = NameRule(
    "login", r"[A-Za-z][A-Za-z0-9_]{0,62}", "up to 63 letters, digits and underscores, with a letter first"
)

_TIERS = {"B": "Burstable", "D": "GeneralPurpose", "E": "MemoryOptimized"}
_BUILT_IN_DATABASES = ("postgres", "azure_maintenance", "azure_sys", "template0", "template1")
_BUILT_IN_ROLES = ("azure_superuser", "azure_pg_admin", "azuresu", "public")
_RESERVED_LOGINS = ("admin", "administrator", "root", "guest")
_LONGEST_ROLE_BYTES = 63
_PASSWORD_LENGTHS = range(8, 129)


def tier_of(sku: str) -> str:
    found = re.fullmatch(r"Standard_([BDE])C?\d+[a-z]*(_v\d+)?", sku)
    if not found:
        raise Refusal(
            f"{shown(sku)} is not a valid server size. Write it like Standard_B1ms (burstable), "
            "Standard_D2ds_v5 (general purpose) or Standard_E2ds_v5 (memory optimized)."
        )
    return _TIERS[found[1]]


def check_sku(sku: str) -> str:
    tier_of(sku)
    return sku


def check_standby(sku: str) -> None:
    if tier_of(sku) == "Burstable":
        raise Refusal(
            f"{sku} is burstable, and such a server cannot have a standby. "
            "Set `sku` to Standard_D2ds_v5 or larger."
        )


def check_database(name: str) -> str:
    if name in _BUILT_IN_DATABASES:
        raise Refusal(f"Every server has the database {name} already. Use that one, or choose another name.")
    return DATABASE.check(name)


def check_role(name: str) -> str:
    if not 0 < len(name.encode()) <= _LONGEST_ROLE_BYTES:
        raise Refusal(f"{shown(name)} is not a valid role name. Use 1 to {_LONGEST_ROLE_BYTES} bytes.")
    if name.lower() in _BUILT_IN_ROLES or name.lower().startswith("pg_"):
        raise Refusal(f"The role name {shown(name)} is reserved by the server. Choose another.")
    return name


def check_login(name: str) -> str:
    if name.lower() in _RESERVED_LOGINS:
        raise Refusal(f"Azure does not allow the login {shown(name)}. Choose another, such as pgadmin.")
    return check_role(_LOGIN.check(name))


def generated_password_problems(length: int, characters: str) -> Iterator[str]:
    if length not in _PASSWORD_LENGTHS:
        yield f"Azure takes 8 to 128 characters, and this secret has {length}. Change its `length`."
    if characters == "hex":
        yield "Azure requires three kinds of character, and hex has two. Change its `characters`."


def is_acceptable_password(password: str) -> bool:
    classes = (string.ascii_lowercase, string.ascii_uppercase, string.digits)
    kinds = {next((each for each in classes if character in each), "other") for character in password}
    return len(password) in _PASSWORD_LENGTHS and len(kinds) >= 3


def parameter_text(value: str | float | bool) -> str:
    """As the server stores it."""
    if isinstance(value, bool):
        return "on" if value else "off"
    return str(value)
