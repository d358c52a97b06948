"""Finds the keys, secrets and certificates that the stack file names, and checks what they are used for."""

from dataclasses import dataclass
from itertools import chain

from keylatch.azure.access.needs import ImplicitIdentity, VaultNeed, all_vault_needs
from keylatch.azure.access.settings import resolve_principal
from keylatch.azure.roles import Intent
from keylatch.azure.vault.encryption_keys import KeyNeeds, encryption_problems, key_warnings
from keylatch.azure.vault.object_spec import KeySpec, ObjectSpec
from keylatch.azure.vault.spec import VAULTS, VaultSettings
from keylatch.core import names
from keylatch.core.errors import Refusal
from keylatch.core.findings import KeyPath, NoSuchEntry
from keylatch.core.references import VAULT_TYPE, ArmId, Local, ObjectKind, ObjectUrl, Reference
from keylatch.stack.model import Stack, StackContext
from keylatch.stack.resolve import own_entry


@dataclass(frozen=True)
class OwnObject:
    vault: str
    """The vault's entry."""
    kind: ObjectKind
    entry: str
    settings: ObjectSpec
    vault_settings: VaultSettings


@dataclass(frozen=True)
class ExistingObject:
    vault_name: str
    vault_id: str | None
    """None where it is named by URL."""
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
                    f"{segment!r} is not a kind of object. {names.choices(segment, map(str, ObjectKind))}"
                )
            found = _own_object(stack, vault, name, [ObjectKind(segment)], kind)
        case ObjectUrl() as url:
            found = ExistingObject(url.vault, None, url.kind, url.name, url.version, reference.external)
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
            return ExistingObject(vault.name, str(vault), kind, arm_id.name, version, external)
    raise Refusal(
        f"{str(arm_id)!r} names nothing in a vault. "
        "Write the vault's id followed by /keys/NAME, /secrets/NAME or /certificates/NAME."
    )


_KIND = {Intent.READ: None, Intent.WRITE: ObjectKind.SECRET}
"""What each intent applies to, where that is not a key."""


def resolve_need(stack: Stack, need: VaultNeed) -> OwnObject | ExistingObject:
    target = resolve_object(stack, need.reference, need.kind or _KIND.get(need.intent, ObjectKind.KEY))
    if isinstance(target, OwnObject) and isinstance(target.settings, KeySpec):
        target.settings.check_allows(need.intent, str(need.reference))
    return target


def encryption_need(
    who: Reference | ImplicitIdentity, key: Reference, needs: KeyNeeds, path: KeyPath
) -> VaultNeed:
    return VaultNeed(who, key, needs.intent, path, ObjectKind.KEY)


def check_encryption_key(reference: Reference, needs: KeyNeeds, at: StackContext) -> None:
    """Another team's key is checked at preview instead, when it has been looked up."""
    need = encryption_need(ImplicitIdentity(at.path), reference, needs, at.path)
    try:
        target = resolve_need(at.stack, need)
    except Refusal:
        return  # `check_vault_needs` reports that.
    if isinstance(target, OwnObject) and isinstance(key := target.settings, KeySpec):
        for problem in encryption_problems(target.vault_settings.facts, key.facts, needs):
            at.refuse(f"{str(reference)!r} cannot be an encryption key. {problem}")
        for warning in key_warnings(key.facts, needs):
            at.warn(warning)


def needed_objects(stack: Stack) -> list[OwnObject | ExistingObject]:
    """Those to which any section declares access."""
    return [resolve_need(stack, need) for need in all_vault_needs(stack)]


def owner_grants_on(stack: Stack, vault_name: str) -> bool:
    """One `grants: external` applies to the whole vault: the stack then makes no grant on it."""
    return any(
        isinstance(each, ExistingObject) and each.external and each.vault_name.lower() == vault_name.lower()
        for each in needed_objects(stack)
    )


def check_vault_needs(at: StackContext) -> None:
    for need in all_vault_needs(at.stack):
        with at.to(need.path).checking():
            resolve_need(at.stack, need)
            if not isinstance(need.who, ImplicitIdentity):
                resolve_principal(at.stack, need.who)
