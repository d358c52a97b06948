"""A vault's keys, secrets and certificates as Pulumi resources, and what they are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, ClassVar

import pulumi

from keylatch.azure.vault.key_types import (
    DEFAULT_CURVE,
    DEFAULT_SIZE,
    ROTATION_NEEDS_AN_EXPIRY,
    KeyType,
    operations_of,
)
from keylatch.azure.vault.wire import (
    VAULT_CERTIFICATE,
    VAULT_KEY,
    VAULT_SECRET,
    Generate,
    Rotation,
    SelfSigned,
)
from keylatch.core.errors import Refusal
from keylatch.core.references import ObjectKind
from keylatch.core.resources import PluginResource
from keylatch.core.wire import ResourceType


@dataclass(frozen=True, kw_only=True)
class ObjectArgs:
    kind: ClassVar[ObjectKind]
    resource_type: ClassVar[ResourceType[Any, Any]]

    name: str | None = None
    """Its name in the vault. Defaults to the name that it was first declared under."""
    renamed_from: str | None = None
    enabled: pulumi.Input[bool] = True
    tags: Mapping[str, pulumi.Input[str]] = field(default_factory=dict)
    revision: str = ""
    """Any change makes a new version."""
    adopt: bool = False
    """Take over an object of this name that this stack did not make."""
    allow_replace: bool = False

    def inputs(self) -> dict[str, Any]:
        return {
            "enabled": self.enabled,
            "disables_every_version": _if_disabled(self.enabled),
            "tags": self.tags,
            "revision": self.revision,
            "adopt": self.adopt,
            "allow_replace": self.allow_replace,
        }


@dataclass(frozen=True, kw_only=True)
class _DatedArgs(ObjectArgs):
    expires: datetime | None = None
    not_before: datetime | None = None

    def inputs(self) -> dict[str, Any]:
        return {**super().inputs(), "expires": _stored(self.expires), "not_before": _stored(self.not_before)}


@dataclass(frozen=True, kw_only=True)
class KeyArgs(_DatedArgs):
    kind = ObjectKind.KEY
    resource_type = VAULT_KEY

    type: KeyType = "RSA"
    size: int | None = None
    """For RSA. Defaults to 3072."""
    curve: str | None = None
    """For EC. Defaults to P-256."""
    operations: Sequence[str] | None = None
    """Defaults to all that the type can do."""
    rotation: Rotation | None = None

    @property
    def allowed_operations(self) -> Sequence[str]:
        return self.operations or operations_of(self.type)

    def inputs(self) -> dict[str, Any]:
        is_rsa = self.type.startswith("RSA")
        if self.curve if is_rsa else self.size:
            raise Refusal(f"An {self.type} key has no {'curve' if is_rsa else 'size'}. Leave it out.")
        if self.rotation and self.rotation.before_expiry_days and not self.expires:
            raise Refusal(ROTATION_NEEDS_AN_EXPIRY)
        return {
            **super().inputs(),
            **({"size": self.size or DEFAULT_SIZE} if is_rsa else {"curve": self.curve or DEFAULT_CURVE}),
            "key_type": self.type,
            "operations": sorted(set(self.allowed_operations)),
            "rotation": self.rotation,
        }


@dataclass(frozen=True, kw_only=True)
class SecretArgs(_DatedArgs):
    kind = ObjectKind.SECRET
    resource_type = VAULT_SECRET

    value: pulumi.Input[str] | None = field(default=None, repr=False)
    """Kept in state, encrypted."""
    generate: Generate | None = None
    """Never enters state."""
    content_type: pulumi.Input[str] | None = None

    def inputs(self) -> dict[str, Any]:
        if (self.value is None) == (self.generate is None):
            raise Refusal("A secret takes exactly one of `value` and `generate`.")
        own = {"value": _secret(self.value), "generate": self.generate, "content_type": self.content_type}
        return {**super().inputs(), **own}


@dataclass(frozen=True, kw_only=True)
class CertificateArgs(ObjectArgs):
    kind = ObjectKind.CERTIFICATE
    resource_type = VAULT_CERTIFICATE

    self_signed: SelfSigned | None = None
    value: pulumi.Input[str] | None = field(default=None, repr=False)
    """To import: PEM with the private key, or a PFX file in base64."""
    password: pulumi.Input[str] | None = field(default=None, repr=False)

    def inputs(self) -> dict[str, Any]:
        if (self.value is None) == (self.self_signed is None):
            raise Refusal("A certificate takes exactly one of `value` and `self_signed`.")
        if self.self_signed and not (self.self_signed.subject or self.self_signed.dns_names):
            raise Refusal("A self-signed certificate needs a `subject` or `dns_names`.")
        own = {
            "self_signed": self.self_signed,
            "value": _secret(self.value),
            "password": _secret(self.password),
        }
        return {**super().inputs(), **own}


class VaultObjectResource(PluginResource):
    version: pulumi.Output[str]

    def __init__(
        self,
        resource_name: str,
        *,
        vault_id: pulumi.Input[str],
        vault_uri: pulumi.Input[str],
        name: str,
        args: ObjectArgs,
        opts: pulumi.ResourceOptions,
    ) -> None:
        inputs = {"vault_id": vault_id, "vault_uri": vault_uri, "name": name, **args.inputs()}
        super().__init__(args.resource_type, resource_name, inputs, opts)


def _if_disabled(enabled: pulumi.Input[bool]) -> pulumi.Input[bool | None]:
    """Left out otherwise, so that an upgrade updates only what an earlier release half disabled."""
    if isinstance(enabled, bool):
        return not enabled or None
    return pulumi.Output.all(enabled).apply(lambda resolved: not resolved[0] or None)


def _secret(value: pulumi.Input[str] | None) -> pulumi.Output[str] | None:
    return None if value is None else pulumi.Output.secret(value)


def _stored(moment: datetime | None) -> str | None:
    """Key Vault keeps whole seconds, so a fraction would show as drift."""
    if moment is None:
        return None
    if moment.tzinfo is None:
        raise Refusal(f"{moment} has no time zone. Give it one, such as `datetime.UTC`.")
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
