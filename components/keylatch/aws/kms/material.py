"""Imported key material and its expiry. No message here repeats the material.

The provider looks at the material only after it has created the key, so a mistake leaves an unusable key.
"""

import base64
import hashlib
import re
from datetime import UTC, datetime, timedelta

from keylatch.aws.kms.rules import SYMMETRIC
from keylatch.core.errors import Refusal
from keylatch.core.times import format_time

_LENGTHS = {
    SYMMETRIC: range(32, 33),
    **{f"HMAC_{bits}": range(bits // 8, 129) for bits in (224, 256, 384, 512)},
}
_CURVES = {"ECC_NIST_P256": "secp256r1", "ECC_NIST_P384": "secp384r1", "ECC_SECG_P256K1": "secp256k1"}
_LONGEST_VALIDITY = timedelta(days=365)


def check_importable(spec: str) -> None:
    # The provider always wraps with RSAES_OAEP_SHA_256 and a 2048-bit key, which holds 190 bytes.
    if spec not in _LENGTHS and spec not in _CURVES:
        raise Refusal(
            f"The AWS provider cannot import a {spec} key. It can import: {', '.join([*_LENGTHS, *_CURVES])}."
        )


def encoded_material(text: str, spec: str) -> str:
    """As base64 on one line: the provider replaces the key whenever this text changes."""
    check_importable(spec)
    compact = "".join(text.lstrip("\ufeff").split())
    if re.fullmatch(r"([0-9a-f]{2}){28,}|([0-9A-F]{2}){28,}", compact):
        raise Refusal(
            "The key material is hexadecimal, and must be base64. Convert it: `xxd -r -p | base64`."
        )
    try:
        raw = base64.b64decode(compact, validate=True)
    except ValueError:
        raise Refusal("The key material is not base64. Encode its bytes: `base64 < FILE`.") from None
    if spec in _CURVES:
        _check_private_key(raw, spec)
    elif len(raw) not in (lengths := _LENGTHS[spec]):
        wanted = " to ".join(map(str, dict.fromkeys((lengths[0], lengths[-1]))))
        raise Refusal(
            f"The key material is {len(raw)} bytes, and a {spec} key takes {wanted}. "
            f"`openssl rand -base64 {lengths[0]}` makes new material."
        )
    return base64.b64encode(raw).decode()


def _check_private_key(raw: bytes, spec: str) -> None:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_der_private_key

    try:
        curve = getattr(load_der_private_key(raw, password=None), "curve", None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        curve = None
    # The loader also takes SEC 1, which KMS does not. Only PKCS #8 opens with version 0.
    if curve is None or curve.name != _CURVES[spec] or b"\x02\x01\x00\x30" not in raw[:7]:
        raise Refusal(
            f"The key material is not a {_CURVES[spec]} private key in PKCS #8 DER, which a {spec} key "
            "takes. Convert it: `openssl pkcs8 -topk8 -nocrypt -outform DER -in KEY.pem | base64`."
        )


def fingerprint(encoded: str) -> str:
    """Tells one material from another, and is too short to say anything else about it."""
    return hashlib.sha256(encoded.encode()).hexdigest()[:12]


def check_longest_validity(moment: datetime, now: datetime) -> None:
    if moment - now > _LONGEST_VALIDITY:
        raise Refusal(
            f"{format_time(moment)} is more than 365 days away, which KMS rejects. Choose "
            f"{now + _LONGEST_VALIDITY:%Y-%m-%d} or earlier, or leave it out for material that never expires."
        )


def has_expired(valid_until: str | None, now: datetime | None = None) -> bool:
    return valid_until is not None and datetime.fromisoformat(valid_until) <= (now or datetime.now(UTC))


def check_new_expiry(valid_until: str | None, now: datetime) -> None:
    """For a date about to be sent. One that passed after it was deployed only causes a warning."""
    if has_expired(valid_until, now):
        raise Refusal(
            f"The expiry {valid_until} is in the past, so KMS would reject the material. Set a later date."
        )


def check_key_is_usable(what: str, enabled: bool, valid_until: str | None) -> None:
    """KMS makes a grant or a replica only while the key can be used."""
    if not enabled:
        raise Refusal(f"KMS cannot make {what} while the key is disabled. Enable it first.")
    if has_expired(valid_until):
        raise Refusal(f"KMS cannot make {what} while the material is expired. Set a later expiry date.")
