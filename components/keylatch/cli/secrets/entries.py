"""What Key Vault takes as a secret's name and value, and which variable a secret becomes.

No message shows a value, or a name that could be one.
"""

import json
import re
from dataclasses import dataclass, field

from keylatch.azure.vault.object_spec import MOST_SECRET_BYTES
from keylatch.core import names
from keylatch.core.errors import Refusal

VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_.]{0,126}")


@dataclass(frozen=True)
class Entry:
    """A secret that is about to be written."""

    name: str
    value: str = field(repr=False)
    variable: str | None = None
    """The variable that it came from, which the name alone may not spell."""

    def __post_init__(self) -> None:
        if re.search("[\0\ud800-\udfff]", self.value):
            raise Refusal("The value is binary, and Key Vault stores text. Encode it with base64.")
        if len(self.value.encode()) > MOST_SECRET_BYTES:
            raise too_large()


def too_large() -> Refusal:
    return Refusal(
        f"The value is larger than the {MOST_SECRET_BYTES >> 10} KB that Key Vault takes. Split it."
    )


def secret_name(typed: str) -> str:
    """`DB_PASSWORD` is `db-password`. Key Vault ignores case, and has neither underscores nor periods."""
    name = re.sub(r"[_.]", "-", typed)
    if not names.VAULT_OBJECT.allows(name):
        raise Refusal(f"The secret's name is not valid. Use {names.VAULT_OBJECT.allowed}.")
    return name.lower() if name.isupper() else name


def variable_name(secret: str) -> str:
    return re.sub(r"^(?=\d)", "_", secret.upper().replace("-", "_"))


def decoded(saved: bytes) -> str:
    """UTF-8, or the UTF-16 that Windows PowerShell writes."""
    try:
        return saved.decode(json.detect_encoding(saved))
    except UnicodeDecodeError as error:
        line = saved.count(b"\n", 0, error.start) + 1
        raise Refusal(
            f"Line {line} is not UTF-8 text. Save it as UTF-8, or encode binary data with base64."
        ) from None
