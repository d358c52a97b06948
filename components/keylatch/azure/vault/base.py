"""What a created vault and an existing one share: their objects, and access to them by intent."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import pulumi

from keylatch.azure.access.grants import Grant
from keylatch.azure.access.principal import Identity, Principal
from keylatch.azure.roles import KEY_OPERATIONS, WRAP_KEY, Access, Intent, access_for, permissions_for
from keylatch.azure.vault.grants import PolicyGrants, RoleGrants
from keylatch.azure.vault.object_args import KeyArgs, ObjectArgs
from keylatch.core.component import Component
from keylatch.core.errors import Refusal
from keylatch.core.references import ObjectKind
from keylatch.core.resources import refusing, with_dependencies


class Vault(Component, ABC):
    id: pulumi.Output[str]
    name: pulumi.Output[str]
    uri: pulumi.Output[str]
    """What uses it waits until the name resolves."""
    expected_name: pulumi.Output[str]
    """For the guards of what its keys encrypt: see `Forecast`."""
    deployed_name: str | None
    """Its name in Azure before this run, in lower case."""
    _grants: RoleGrants | PolicyGrants

    @property
    def uses_rbac(self) -> bool:
        return isinstance(self._grants, RoleGrants)

    @property
    def grants_are_external(self) -> bool:
        return self._grants.external

    @abstractmethod
    def object(self, kind: ObjectKind, name: str) -> "VaultObject": ...

    @abstractmethod
    def key_named(self, name: str) -> "VaultObject | None":
        """By its name in the vault."""

    def key(self, name: str) -> "VaultKey":
        return cast(VaultKey, self.object(ObjectKind.KEY, name))

    def secret(self, name: str) -> "VaultSecret":
        return cast(VaultSecret, self.object(ObjectKind.SECRET, name))

    def certificate(self, name: str) -> "VaultCertificate":
        return cast(VaultCertificate, self.object(ObjectKind.CERTIFICATE, name))

    def grant(
        self,
        identity: Identity,
        accesses: Sequence[Access],
        on: "VaultObject | None" = None,
        *,
        protect: bool = False,
    ) -> Grant:
        """The same grant asked for twice is made once."""
        name, after = (on.name, on.resources) if on else ("", ())
        if isinstance(self._grants, PolicyGrants):
            if on and list(accesses) == [WRAP_KEY]:
                return self._grants.grant_wrap(identity.principal, name, after, protect)
            return self._grants.grant(identity.principal, permissions_for(accesses), protect)
        return self._grants.grant(identity.principal, accesses, name, after, protect)

    def keep_wrapping(self, principal: Principal, key: "VaultObject") -> bool:
        """Declares a grant from state again. False if the principal's one policy is already without it."""
        principal = self._grants.as_met(principal)
        if isinstance(self._grants, PolicyGrants) and not self._grants.can_hold(
            principal, WRAP_KEY.permissions
        ):
            return False
        self.grant(principal, [WRAP_KEY], key)
        return True


@dataclass(frozen=True)
class ObjectGrant(Grant):
    """Hand its ids to whatever uses the object, and that waits until the grant works."""

    on: "VaultObject"

    @property
    def id(self) -> pulumi.Output[str]:
        return self.carry(self.on.id)

    @property
    def versionless_id(self) -> pulumi.Output[str]:
        return self.carry(self.on.versionless_id)


@dataclass(frozen=True, eq=False)
class VaultObject:
    """A key, a secret or a certificate. Each output waits until it exists."""

    vault: Vault
    kind: ObjectKind
    name: str
    find_version: Callable[[], pulumi.Output[str]]
    resources: Sequence[pulumi.Resource] = ()
    args: ObjectArgs | None = None
    """None for another team's object."""

    @cached_property
    def version(self) -> pulumi.Output[str]:
        """For a key, the version that the stack made. A rotation by Key Vault does not move it."""
        return self.find_version()

    @property
    def is_switched_off(self) -> bool:
        """Whether it is declared such that nothing can unwrap with it."""
        args = self.args
        return isinstance(args, KeyArgs) and (
            args.enabled is False or "unwrapKey" not in args.allowed_operations
        )

    @property
    def versionless_id(self) -> pulumi.Output[str]:
        """The URL that follows rotation."""
        url = self.vault.uri.apply(lambda uri: f"{uri.rstrip('/')}/{self.kind}/{self.name}")
        return with_dependencies(url, *self.resources)

    @property
    def id(self) -> pulumi.Output[str]:
        """The URL of `version`."""
        return pulumi.Output.concat(self.versionless_id, "/", self.version)

    @property
    def arm_id(self) -> pulumi.Output[str]:
        return with_dependencies(
            pulumi.Output.concat(self.vault.id, f"/{self.kind}/{self.name}"), *self.resources
        )

    def grant(self, identity: Identity, intent: Intent, *, protect: bool = False) -> ObjectGrant:
        """The narrowest role on this object, or the fewest permissions, that allow `intent`."""
        with refusing(f"{self.vault.entry}/{self.name}"):
            accesses = access_for(self.kind, intent)
            if isinstance(self.args, KeyArgs):
                lacking = [
                    each
                    for each in KEY_OPERATIONS.get(intent, ())
                    if each not in self.args.allowed_operations
                ]
                if lacking:
                    raise Refusal(f"This key cannot {intent}: its operations lack {', '.join(lacking)}.")
        return ObjectGrant(self.vault.grant(identity, accesses, self, protect=protect).gates, self)

    def grant_read(self, identity: Identity) -> ObjectGrant:
        """A secret's value, a key's public half, or a certificate with its private key."""
        return self.grant(identity, Intent.READ)

    def grant_write(self, identity: Identity) -> ObjectGrant:
        """New versions of a secret."""
        return self.grant(identity, Intent.WRITE)

    def grant_wrap(self, identity: Identity, *, protect: bool = False) -> ObjectGrant:
        """Wrapping and unwrapping: what a service needs in order to encrypt its data with a key."""
        return self.grant(identity, Intent.WRAP, protect=protect)

    def grant_decrypt(self, identity: Identity, *, protect: bool = False) -> ObjectGrant:
        """Encrypting and decrypting with a key."""
        return self.grant(identity, Intent.DECRYPT, protect=protect)

    def grant_sign(self, identity: Identity) -> ObjectGrant:
        """Signing and verifying with a key."""
        return self.grant(identity, Intent.SIGN)


class VaultKey(VaultObject):
    """A key."""


class VaultSecret(VaultObject):
    """A secret."""


class VaultCertificate(VaultObject):
    """A certificate."""


OBJECT_TYPES: Mapping[ObjectKind, type[VaultObject]] = {
    ObjectKind.KEY: VaultKey,
    ObjectKind.SECRET: VaultSecret,
    ObjectKind.CERTIFICATE: VaultCertificate,
}
