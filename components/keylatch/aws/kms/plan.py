"""The choices about a key that depend on each other, checked together."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from keylatch.aws.kms import material as kms_material
from keylatch.aws.kms import rules as kms_keys
from keylatch.aws.kms.key_policy import AwsScope
from keylatch.core.arns import key_arn
from keylatch.core.errors import Refusal

_DEFAULT_ROTATION_DAYS = 365


class KeyChoices(Protocol):
    """What a stack file's entry and the component's arguments have in common."""

    @property
    def spec(self) -> str: ...
    @property
    def usage(self) -> str | None: ...
    @property
    def enabled(self) -> bool: ...
    @property
    def rotation(self) -> bool | None: ...
    @property
    def rotation_days(self) -> int | None: ...
    @property
    def aliases(self) -> Sequence[str] | None: ...
    @property
    def multi_region(self) -> bool: ...
    @property
    def replicas(self) -> Sequence[str]: ...
    @property
    def material(self) -> object: ...
    @property
    def valid_to(self) -> str | datetime | None: ...
    @property
    def exclusive_access(self) -> bool: ...
    @property
    def adopt(self) -> str | None: ...


@dataclass(frozen=True)
class KeyPlan:
    usage: str
    rotation_days: int | None
    aliases: list[str] | None
    """None stands for the one alias that the provider names."""
    valid_to: str | None
    needs: list[str]
    """The operations that the key's own policy must allow whoever deploys it."""


def plan_key(key: KeyChoices, now: datetime, *, has_grants: bool) -> KeyPlan:
    imported = key.material is not None
    usage = kms_keys.usage_of(key.spec, key.usage)
    rotates = kms_keys.rotates(key.spec, imported, key.rotation, key.rotation_days)
    kms_keys.check_replicas(key.replicas, key.multi_region)
    if imported:
        kms_material.check_importable(key.spec)
    elif key.valid_to is not None:
        raise Refusal(
            "validTo is when imported material expires, and this key has no material. Leave it out."
        )
    if imported and key.adopt:
        raise Refusal(
            "The AWS provider cannot adopt a key with imported material: given the material, it replaces "
            "the key. Leave material out and name the key by its ARN wherever it is used."
        )
    aliases = None if key.aliases is None and not key.adopt else kms_keys.alias_names(key.aliases or ())
    needs = {
        # The provider asks this also of a key that cannot rotate.
        "GetKeyRotationStatus": not imported,
        "EnableKeyRotation": rotates,
        "GetParametersForImport": imported,
        "ImportKeyMaterial": imported,
        "DisableKey": not key.enabled,
        "CreateAlias": aliases != [],
        "ReplicateKey": bool(key.replicas),
        "CreateGrant": has_grants,
        "ListGrants": has_grants or key.exclusive_access,
        "RevokeGrant": key.exclusive_access,
    }
    return KeyPlan(
        usage=usage,
        rotation_days=(key.rotation_days or _DEFAULT_ROTATION_DAYS) if rotates else None,
        aliases=aliases,
        valid_to=None if key.valid_to is None else kms_material.valid_to(key.valid_to, now),
        needs=[operation for operation, needed in needs.items() if needed],
    )


def check_home(key: KeyChoices, home: AwsScope) -> None:
    if home.region:
        kms_keys.check_region(home.region, key.spec, key.replicas)
    if key.adopt:
        arn = key_arn(key.adopt)
        for part, theirs, ours in (
            ("region", arn.region, home.region),
            ("account", arn.account, home.account),
        ):
            if ours not in (None, theirs):
                raise Refusal(f"{arn} cannot be adopted from the {part} {ours}. Deploy to {theirs}.")
