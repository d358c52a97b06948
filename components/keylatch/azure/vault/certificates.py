"""A certificate that someone brings along, checked and put in the form that Key Vault imports.

No message here holds any part of the value or of its password.
"""

import base64
import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
    pkcs12,
)

from keylatch.azure.vault.encryption_keys import CURVES, RSA_SIZES
from keylatch.core.errors import Refusal

_PEM_KEY = re.compile(r"-----BEGIN ((?:[A-Z]+ )?PRIVATE KEY)-----.*?-----END \1-----", re.DOTALL)
_CURVES = (ec.SECP256R1, ec.SECP384R1, ec.SECP521R1, ec.SECP256K1)
_Contents = tuple[object, list[x509.Certificate]]


@dataclass(frozen=True)
class ImportableCertificate:
    format: Literal["pem", "pkcs12"]
    thumbprint: str
    """SHA-1 in upper-case hex, as the portal shows it."""
    expires: datetime
    content: bytes = field(repr=False)
    """The key as PKCS#8 and the chain, leaf first. It needs no password."""


def read_certificate(value: str, password: str | None = None) -> ImportableCertificate:
    """Takes PEM that holds the key and the chain in any order, or a PFX file in base64."""
    is_pem = "-----BEGIN " in value
    secret = password.encode() if password else None
    key, certificates = _from_pem(value, secret) if is_pem else _from_pfx(value, secret)
    if not (
        (isinstance(key, rsa.RSAPrivateKey) and key.key_size in RSA_SIZES)
        or (isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, _CURVES))
    ):
        raise Refusal(
            "Key Vault does not take this certificate's kind of key. "
            f"Use RSA ({', '.join(map(str, RSA_SIZES))} bits) or EC ({', '.join(CURVES)})."
        )
    leaf = next((each for each in certificates if each.public_key() == key.public_key()), None)
    if leaf is None:
        raise Refusal("The private key belongs to none of the certificates. Give a key with its certificate.")
    issuers = [each for each in certificates if each != leaf]
    if is_pem:
        content = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        content += b"".join(each.public_bytes(Encoding.PEM) for each in (leaf, *issuers))
    else:
        content = pkcs12.serialize_key_and_certificates(None, key, leaf, issuers, NoEncryption())
    thumbprint = leaf.fingerprint(hashes.SHA1()).hex().upper()
    return ImportableCertificate("pem" if is_pem else "pkcs12", thumbprint, leaf.not_valid_after_utc, content)


def _from_pem(value: str, password: bytes | None) -> _Contents:
    keys = [found[0] for found in _PEM_KEY.finditer(value)]
    if len(keys) != 1:
        raise Refusal(
            f"The PEM holds {len(keys)} private keys, and Key Vault needs one. "
            "Join the key and the chain: cat key.pem chain.pem"
        )
    encrypted = "ENCRYPTED" in keys[0]
    if encrypted and not password:
        raise Refusal("The private key is encrypted. Give its password with `passwordFromConfig`.")
    try:
        key = load_pem_private_key(keys[0].encode(), password if encrypted else None)
    except (ValueError, UnsupportedAlgorithm):
        cause = "the password is wrong, or the key is damaged" if encrypted else "it is damaged"
        raise Refusal(f"The private key cannot be read: {cause}. Set it again from its file.") from None
    try:
        return key, x509.load_pem_x509_certificates(value.encode())
    except ValueError:
        raise Refusal(
            "The PEM holds no readable certificate. Join the key and the chain: cat key.pem chain.pem"
        ) from None


def _from_pfx(value: str, password: bytes | None) -> _Contents:
    try:
        archive = base64.b64decode("".join(value.lstrip("\ufeff").split()), validate=True)
    except ValueError:
        raise Refusal("The certificate is neither PEM nor base64. For a PFX file: base64 < FILE") from None
    try:
        key, leaf, issuers = pkcs12.load_key_and_certificates(archive, password)
    except (ValueError, UnsupportedAlgorithm):
        raise Refusal(
            "The certificate cannot be opened as a PFX file: it is something else, or its password is "
            "wrong or missing. Give the password with `passwordFromConfig`."
        ) from None
    if key is None:
        raise Refusal("The PFX file holds no private key. Export it again with its key.")
    return key, [leaf, *issuers] if leaf else issuers
