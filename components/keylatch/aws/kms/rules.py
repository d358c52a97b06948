"""What KMS allows of a key, its aliases, tags and grants. From the KMS API reference.

The provider checks little of this, and finds out only after the key exists.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from keylatch.core.arns import PARTITIONS, Arn, partition_of, region_name
from keylatch.core.errors import Refusal

# The provider never clears a description, so there is always one to go back to.
DEFAULT_DESCRIPTION = "Managed by Keylatch"
SYMMETRIC = "SYMMETRIC_DEFAULT"
ENCRYPT, SIGN, MAC = "ENCRYPT_DECRYPT", "SIGN_VERIFY", "GENERATE_VERIFY_MAC"
AGREE = "KEY_AGREEMENT"

USAGES: Mapping[str, tuple[str, ...]] = {
    SYMMETRIC: (ENCRYPT,),
    **{f"HMAC_{bits}": (MAC,) for bits in (224, 256, 384, 512)},
    **{f"RSA_{bits}": (ENCRYPT, SIGN) for bits in (2048, 3072, 4096)},
    **{f"ECC_NIST_P{bits}": (SIGN, AGREE) for bits in (256, 384, 521)},
    "ECC_SECG_P256K1": (SIGN,),
    "ECC_NIST_EDWARDS25519": (SIGN,),
    **{f"ML_DSA_{level}": (SIGN,) for level in (44, 65, 87)},
    "SM2": (ENCRYPT, SIGN, AGREE),
}

ROTATION_DAYS = range(90, 2561)
DELETION_WINDOW_DAYS = range(7, 31)
_MAX_ALIASES = _MAX_TAGS = 50
_MAX_CONTEXT_PAIRS, _MAX_CONTEXT_VALUE = 8, 384

_ALIAS = re.compile(r"alias/[A-Za-z0-9/_-]{1,250}")
_GRANT_NAME = re.compile(r"[A-Za-z0-9:/_-]{1,256}")
_TAG = re.compile(r"[\w .:/=+@-]*")


def usage_of(spec: str, usage: str | None) -> str:
    """The provider's own default is ENCRYPT_DECRYPT whatever the spec."""
    if spec not in USAGES:
        raise Refusal(f"{spec!r} is no key spec. Use one of: {', '.join(USAGES)}.")
    possible = USAGES[spec]
    if usage is None and len(possible) == 1:
        return possible[0]
    if usage is None:
        raise Refusal(f"A {spec} key needs a usage, which can never change: {' or '.join(possible)}.")
    if usage not in possible:
        raise Refusal(f"A {spec} key cannot have the usage {usage!r}. Use {' or '.join(possible)}.")
    return usage


def rotates(spec: str, imported: bool, rotation: bool | None, days: int | None) -> bool:
    """On unless told otherwise, wherever KMS can do it."""
    possible = spec == SYMMETRIC and not imported
    if (rotation or days is not None) and not possible:
        kind = "imported material" if imported else f"a {spec} key"
        raise Refusal(f"KMS cannot rotate {kind} on a schedule. Leave rotation out.")
    if days is not None and rotation is False:
        raise Refusal(f"A rotation period of {days} days with rotation off never settles. Leave one out.")
    if days is not None:
        _within(ROTATION_DAYS, days, "rotation period")
    return possible and rotation is not False


def deletion_window(days: int) -> int:
    return _within(DELETION_WINDOW_DAYS, days, "deletion window")


def _within(allowed: range, days: int, what: str) -> int:
    if days not in allowed:
        raise Refusal(f"A {what} of {days} days is outside KMS's {allowed[0]} to {allowed[-1]}.")
    return days


def description(text: str) -> str:
    if len(text) > 8192:
        raise Refusal(f"The description has {len(text):,} characters, and KMS takes 8,192.")
    return text


def check_replicas(regions: Sequence[str], multi_region: bool) -> None:
    if regions and not multi_region:
        raise Refusal("Only a multi-region key has replicas. Set multiRegion to true; it can never change.")
    _refuse_repeats(map(region_name, regions), "replica region")


def check_region(region: str, spec: str, replicas: Sequence[str]) -> None:
    """What the key's region and partition do not offer."""
    partition = partition_of(region)
    for name, other in PARTITIONS.items():
        if spec in other.own_key_specs and name != partition:
            raise Refusal(
                f"{spec} keys exist only in the partition {name}, and {region} is in {partition}. "
                "Choose another spec."
            )
    for replica in replicas:
        if replica == region:
            raise Refusal(f"The key itself is in {region}, so no replica can be. Name only other regions.")
        if partition_of(replica) != partition:
            raise Refusal(
                f"{replica} is in the partition {partition_of(replica)}, and the key in {region} is in "
                f"{partition}. A replica must be in its key's partition."
            )


def alias_names(typed: Sequence[str]) -> list[str]:
    """Each with `alias/` in front, whether or not it was typed."""
    names = [f"alias/{name.removeprefix('alias/')}" for name in typed]
    for name in names:
        if not _ALIAS.fullmatch(name):
            raise Refusal(f"{name!r} is no alias. Use up to 250 letters, digits, /, _ and -; no dots.")
        if name.startswith("alias/aws/"):
            raise Refusal(f"{name!r} starts with alias/aws/, which AWS keeps for its own keys. Rename it.")
    if len(names) > _MAX_ALIASES:
        raise Refusal(f"There are {len(names)} aliases, and a key can have {_MAX_ALIASES}.")
    _refuse_repeats(names, "alias")
    return names


def _refuse_repeats(names: Iterable[str], what: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise Refusal(f"The {what} {name} is listed twice. Keep one.")
        seen.add(name)


def aws_tags(tags: Mapping[str, str]) -> dict[str, str]:
    if len(tags) > _MAX_TAGS:
        raise Refusal(f"There are {len(tags)} tags, and AWS takes {_MAX_TAGS}.")
    for key, value in tags.items():
        if key.lower().startswith("aws:"):
            raise Refusal(f"The tag {key!r} starts with aws:, which AWS keeps for itself. Rename it.")
        if not (0 < len(key) <= 128 and len(value) <= 256 and _TAG.fullmatch(key + value)):
            raise Refusal(
                f"AWS rejects the tag {key!r}: {value!r}. A name has 1 to 128 characters and a value up "
                "to 256, of letters, digits, spaces and _ . : / = + - @."
            )
    return dict(tags)


_DATA_KEYS = tuple(
    f"GenerateDataKey{pair}{plaintext}" for pair in ("", "Pair") for plaintext in ("", "WithoutPlaintext")
)
_OPERATIONS: Mapping[str, tuple[str, ...]] = {
    ENCRYPT: ("Encrypt", "Decrypt", "ReEncryptFrom", "ReEncryptTo"),
    SIGN: ("Sign", "Verify"),
    MAC: ("GenerateMac", "VerifyMac"),
    AGREE: ("DeriveSharedSecret",),
}


def use_operations(spec: str, usage: str) -> list[str]:
    """Everything that a user of such a key does with it."""
    if spec == SYMMETRIC:
        return [*_OPERATIONS[usage], *_DATA_KEYS, "DescribeKey"]
    return [*_OPERATIONS[usage], *([] if usage == MAC else ["GetPublicKey"]), "DescribeKey"]


def grant_name(name: str) -> str:
    if not _GRANT_NAME.fullmatch(name):
        raise Refusal(f"{name!r} is no grant name. Use up to 256 letters, digits, :, /, _ and -.")
    return name


def grant_operations(spec: str, usage: str, operations: Sequence[str]) -> list[str]:
    possible = [*use_operations(spec, usage), "CreateGrant", "RetireGrant"]
    names = sorted({operation.removeprefix("kms:") for operation in operations})
    unknown = [name for name in names if name not in possible]
    if unknown or not names:
        found = repr(unknown[0]) if unknown else "no operations"
        raise Refusal(f"A grant on a {spec} key cannot have {found}. Use any of: {', '.join(possible)}.")
    return names


def check_grant_context(spec: str, equals: Mapping[str, str], subset: Mapping[str, str]) -> None:
    context = equals or subset
    if equals and subset:
        raise Refusal("A grant takes an exact encryption context or a subset, not both. Keep one.")
    if context and spec != SYMMETRIC:
        raise Refusal(f"Only symmetric keys have an encryption context, and this one is {spec}.")
    if len(context) > _MAX_CONTEXT_PAIRS or any(len(text) > _MAX_CONTEXT_VALUE for text in context.values()):
        raise Refusal(
            f"A grant's encryption context takes {_MAX_CONTEXT_PAIRS} pairs, "
            f"with values of up to {_MAX_CONTEXT_VALUE} characters. Shorten it."
        )


def recovery_command(arn: str) -> str:
    """For a key that is pending deletion, which comes back disabled."""
    key = f"--key-id {arn} --region {Arn.parse(arn).region}"
    return f"aws kms cancel-key-deletion {key} && aws kms enable-key {key}"
