"""What every section's `encryptionKey` declares, and what is checked of it without a cloud."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from keylatch.azure.access.settings import DirectoryPrincipal, resolve_principal
from keylatch.azure.roles import KEY_OPERATIONS, Intent
from keylatch.azure.vault.encryption_keys import (
    KeyFacts,
    KeyNeeds,
    VaultFacts,
    key_problems,
    key_warnings,
    vault_problems,
)
from keylatch.azure.vault.object_spec import KeySettings
from keylatch.azure.vault.spec import VAULTS
from keylatch.core import names
from keylatch.core.errors import Refusal
from keylatch.core.findings import KeyPath, NoSuchEntry
from keylatch.core.references import VAULT_TYPE, ArmId, Local, ObjectKind, ObjectUrl, Reference
from keylatch.core.spec import Entry, Spec, walk
from keylatch.stack.model import Stack, StackContext
from keylatch.stack.resolve import OwnEntry, own_entry

if TYPE_CHECKING:
    from keylatch.azure.vault.object_spec import ObjectSettings
    from keylatch.azure.vault.spec import VaultSettings


@dataclass(frozen=True)
class OwnObject:
    vault: str
    """The vault's entry."""
    kind: ObjectKind
    entry: str
    settings: "ObjectSettings"
    vault_settings: "VaultSettings"

    @property
    def name(self) -> str:
        return self.settings.name_in_vault(self.entry)


@dataclass(frozen=True)
class ExistingObject:
    vault_name: str
    vault_id: str | None
    """None where it is named by URL."""
    vault_url: str | None
    """None where it is named by ARM id."""
    kind: ObjectKind
    name: str
    version: str | None
    external: bool


def resolve_object(
    stack: Stack, reference: Reference, kind: ObjectKind | None = None
) -> OwnObject | ExistingObject:
    """`kind` is what it must be. That also settles a name that a key and a secret share."""
    found: OwnObject | ExistingObject
    match reference.target:
        case Local((vault, name)):
            found = _own_object(stack, vault, name, list(ObjectKind), kind)
        case Local((vault, segment, name)):
            if segment not in list(ObjectKind):
                raise Refusal(
                    f"{segment!r} is no kind of object. {names.choices(segment, map(str, ObjectKind))}"
                )
            found = _own_object(stack, vault, name, [ObjectKind(segment)], kind)
        case ObjectUrl() as url:
            found = ExistingObject(
                url.vault, None, url.vault_url, url.kind, url.name, url.version, reference.external
            )
        case ArmId() as arm_id:
            found = _object_by_id(arm_id, reference.external)
        case _:
            cause = f"{str(reference)!r} names nothing in a vault."
            raise NoSuchEntry(cause, advice=lambda: _ways_to_name(stack, str(reference)))
    if kind and found.kind is not kind:
        raise Refusal(f"{str(reference)!r} is a {found.kind.noun}. Name a {kind.noun} here.")
    return found


def find_own_object(stack: Stack, reference: Reference, kind: ObjectKind | None = None) -> OwnObject | None:
    """None also for a wrong reference, which the stack reports with every other need of a vault."""
    try:
        found = resolve_object(stack, reference, kind)
    except Refusal:
        return None
    return found if isinstance(found, OwnObject) else None


def _ways_to_name(stack: Stack, name: str) -> str:
    meant = (
        f"{vault}/{name}"
        for vault, settings in stack[VAULTS].items()
        if any(name in settings.objects(each) for each in ObjectKind)
    )
    return f"Write {next(meant, 'VAULT/NAME')}, or an existing object's URL or ARM id."


def _own_object(
    stack: Stack, vault: str, name: str, among: list[ObjectKind], wanted: ObjectKind | None
) -> OwnObject:
    settings = own_entry(stack[VAULTS], vault, "vaults").settings
    kinds = [kind for kind in among if name in settings.objects(kind)]
    if not kinds:
        known = [settings.objects(kind) for kind in among if wanted in (None, kind)]
        what = wanted.noun if wanted else among[0].noun if len(among) == 1 else "object"
        cause = f"The vault {vault!r} has no {what} {name!r}."
        raise NoSuchEntry(cause, name, *among, advice=lambda: names.choices(name, chain(*known)))
    if len(kinds) > 1 and wanted not in kinds:
        ways = " or ".join(f"{vault}/{kind}/{name}" for kind in kinds)
        raise Refusal(f"'{vault}/{name}' names more than one object. Write {ways}.")
    kind = wanted if wanted and wanted in kinds else kinds[0]
    return OwnObject(vault, kind, name, settings.objects(kind)[name], settings)


def _object_by_id(arm_id: ArmId, external: bool) -> ExistingObject:
    version = None
    if arm_id.is_a(f"{VAULT_TYPE}/keys/versions"):
        arm_id, version = arm_id.parent, arm_id.name
    for kind in ObjectKind:
        if arm_id.is_a(f"{VAULT_TYPE}/{kind}"):
            vault = arm_id.parent
            return ExistingObject(vault.name, str(vault), None, kind, arm_id.name, version, external)
    raise Refusal(
        f"{str(arm_id)!r} names nothing in a vault. "
        "Write the vault's id followed by /keys/NAME, /secrets/NAME or /certificates/NAME."
    )


_KIND = {
    Intent.READ: None,
    Intent.WRAP: ObjectKind.KEY,
    Intent.DECRYPT: ObjectKind.KEY,
    Intent.SIGN: ObjectKind.KEY,
    Intent.WRITE: ObjectKind.SECRET,
}


@dataclass(frozen=True)
class ImplicitIdentity:
    """An identity that an entry's own component makes, like `("containerGroups", "worker")`."""

    path: KeyPath

    @property
    def name(self) -> str:
        """What its grants are named after. No entry of `identities` has a slash."""
        return "/".join(map(str, self.path))


@dataclass(frozen=True)
class VaultAccess:
    who: "OwnEntry[Entry] | ArmId | DirectoryPrincipal | ImplicitIdentity"
    target: OwnObject | ExistingObject
    intent: Intent
    path: KeyPath


@dataclass(frozen=True)
class VaultNeed:
    who: Reference | DirectoryPrincipal | ImplicitIdentity
    reference: Reference
    intent: Intent
    path: KeyPath
    """Where the reference stands."""
    kind: ObjectKind | None = None
    """What the object must be, where the intent does not say."""

    def resolve(self, stack: Stack) -> VaultAccess:
        target = resolve_object(stack, self.reference, self.kind or _KIND[self.intent])
        if isinstance(target, OwnObject) and isinstance(target.settings, KeySettings):
            self._check_operations(target.settings)
        who = self.who if isinstance(self.who, ImplicitIdentity) else resolve_principal(stack, self.who)
        return VaultAccess(who, target, self.intent, self.path)

    def _check_operations(self, key: KeySettings) -> None:
        missing = [name for name in KEY_OPERATIONS.get(self.intent, ()) if name not in key.allowed_operations]
        if missing:
            fix = f"Add {' and '.join(missing)} to its `operations`." if key.is_rsa else "Use an RSA key."
            raise Refusal(
                f"The key {str(self.reference)!r} cannot {self.intent}: "
                f"it allows only {', '.join(key.allowed_operations)}. {fix}"
            )


def encryption_need(
    who: Reference | ImplicitIdentity, key: Reference, needs: KeyNeeds, path: KeyPath
) -> VaultNeed:
    return VaultNeed(who, key, needs.intent, path, ObjectKind.KEY)


def check_encryption_key(reference: Reference, needs: KeyNeeds, at: StackContext) -> None:
    """Another team's key is checked at preview instead, when it has been looked up."""
    try:
        target = (
            encryption_need(ImplicitIdentity(at.path), reference, needs, at.path).resolve(at.stack).target
        )
    except Refusal:
        return  # The stack reports that, with every other need of a vault.
    if not isinstance(target, OwnObject) or not isinstance(key := target.settings, KeySettings):
        return
    firewall = target.vault_settings.public_rules
    vault = VaultFacts(
        purge_protection=target.vault_settings.purge_protection,
        open_to_all_networks=firewall is None,
        admits_trusted_services=firewall is None or firewall.trusted_services,
    )
    facts = KeyFacts(
        type=key.type,
        size=key.size,
        operations=key.allowed_operations,
        enabled=key.enabled,
        not_before=key.not_before,
        expires=key.expires,
        rotates=key.rotation is not None,
    )
    for problem in (*vault_problems(vault, needs), *key_problems(facts, needs)):
        at.refuse(f"{str(reference)!r} cannot be an encryption key. {problem}")
    for warning in key_warnings(facts, needs):
        at.warn(warning)


@runtime_checkable
class UsesVaults(Protocol):
    def vault_needs(self, path: KeyPath) -> Iterable[VaultNeed]:
        """The access to keys, secrets and certificates that this declares."""


def all_vault_needs(stack: Stack) -> Iterator[VaultNeed]:
    for path, value in walk(stack, ()):
        if isinstance(value, Spec) and isinstance(value, UsesVaults):
            yield from value.vault_needs(path)


def vault_access(stack: Stack) -> list[VaultAccess]:
    """Every section's, since a vault must know a principal's whole access policy when it is built."""
    return [need.resolve(stack) for need in all_vault_needs(stack)]


def owner_grants_on(stack: Stack, vault_name: str) -> bool:
    """One `grants: external` speaks for the whole vault, so that the stack never grants against it."""
    targets = (access.target for access in vault_access(stack))
    return any(
        isinstance(each, ExistingObject) and each.external and each.vault_name.lower() == vault_name.lower()
        for each in targets
    )


def check_vault_needs(at: StackContext) -> None:
    for need in all_vault_needs(at.stack):
        with at.to(need.path).checking():
            need.resolve(at.stack)
