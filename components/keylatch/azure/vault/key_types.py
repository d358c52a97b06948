"""The keys that Key Vault holds, from "Key types, algorithms, and operations"."""

from datetime import UTC, datetime
from typing import Final, Literal, get_args

KeyType = Literal["RSA", "RSA-HSM", "EC", "EC-HSM"]
KeySize = Literal[2048, 3072, 4096]
Curve = Literal["P-256", "P-256K", "P-384", "P-521"]
KeyOperation = Literal["encrypt", "decrypt", "sign", "verify", "wrapKey", "unwrapKey"]

RSA_SIZES: tuple[KeySize, ...] = get_args(KeySize)
CURVES: tuple[Curve, ...] = get_args(Curve)
DEFAULT_SIZE: Final = 3072
DEFAULT_CURVE: Final = "P-256"


def operations_of(key_type: KeyType) -> tuple[KeyOperation, ...]:
    return get_args(KeyOperation) if key_type.startswith("RSA") else ("sign", "verify")


# "Configure cryptographic key auto-rotation in Azure Key Vault": seven days from creation and from expiry.
ROTATION_MARGIN_DAYS = 7
_USUAL_NOTICE_DAYS = 30


def has_outlived(expires: datetime | None, *, rotates: bool) -> bool:
    """`expires` dates the version that the stack made. A key that rotates lives on in later ones."""
    return rotates and expires is not None and expires <= datetime.now(UTC)


def default_notice_days(expires_after_days: int | None) -> int:
    """How long before an expiry Event Grid is told. That must fall within a short-lived version's life."""
    if expires_after_days is None:
        return _USUAL_NOTICE_DAYS
    return min(_USUAL_NOTICE_DAYS, expires_after_days - ROTATION_MARGIN_DAYS)
