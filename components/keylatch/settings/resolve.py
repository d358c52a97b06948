"""From a reference to the thing that it names: one of this stack's, or one that exists."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Generic, TypeVar

from keylatch.rules import names
from keylatch.rules.arns import Arn
from keylatch.rules.references import IDENTITY_TYPE, VAULT_TYPE, ArmId, Local, ObjectUrl, Reference
from keylatch.rules.refusal import Refusal
from keylatch.rules.vault_access import ObjectKind
from keylatch.settings.findings import NoSuchEntry
from keylatch.settings.place import Place
from keylatch.settings.principals import DirectoryPrincipal

if TYPE_CHECKING:
    from keylatch.settings.identities import IdentitySettings
    from keylatch.settings.stack import Stack
    from keylatch.settings.vault_objects import ObjectSettings
    from keylatch.settings.vaults import VaultSettings

T = TypeVar("T")


@dataclass(frozen=True)
class OwnEntry(Generic[T]):
    entry: str
    settings: T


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


def own_entry(entries: Mapping[str, T], name: str, section: str) -> OwnEntry[T]:
    if name not in entries:
        cause = f"{name!r} is not in `{section}`."
        raise NoSuchEntry(cause, name, section, advice=lambda: names.choices(name, entries))
    return OwnEntry(name, entries[name])


def resolve_azure(
    reference: Reference, entries: Mapping[str, T], section: str, arm_type: str
) -> OwnEntry[T] | ArmId:
    match reference.target:
        case Local((name,)):
            return own_entry(entries, name, section)
        case ArmId() as existing:
            return existing.require(arm_type)
    raise Refusal(
        f"{str(reference)!r} does not fit here. Name one of `{section}`, or the id of a {arm_type}."
    )


def resolve_aws(reference: Reference, entries: Mapping[str, T], section: str) -> OwnEntry[T] | Arn:
    match reference.target:
        case Local((name,)):
            return own_entry(entries, name, section)
        case Arn() as existing:
            return existing
    raise Refusal(f"{str(reference)!r} does not fit here. Name one of `{section}`, or give an ARN.")


def resolve_principal(
    stack: "Stack", principal: Reference | DirectoryPrincipal
) -> "OwnEntry[IdentitySettings] | ArmId | DirectoryPrincipal":
    if isinstance(principal, DirectoryPrincipal):
        return principal
    if names.GUID.allows(str(principal)) and str(principal) not in stack.identities:
        raise Refusal(
            f"An object id needs its type. Write {{id: {principal}, type: User}}, Group or ServicePrincipal."
        )
    return resolve_azure(principal, stack.identities, "identities", IDENTITY_TYPE)


def check_principals(principals: Iterable[Reference | DirectoryPrincipal], at: Place) -> None:
    for index, principal in enumerate(principals):
        with (at / index).checking():
            resolve_principal(at.stack, principal)


def resolve_object(
    stack: "Stack", reference: Reference, kind: ObjectKind | None = None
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


def find_own_object(stack: "Stack", reference: Reference, kind: ObjectKind | None = None) -> OwnObject | None:
    """None also for a wrong reference, which the stack reports with every other need of a vault."""
    try:
        found = resolve_object(stack, reference, kind)
    except Refusal:
        return None
    return found if isinstance(found, OwnObject) else None


def _ways_to_name(stack: "Stack", name: str) -> str:
    meant = (
        f"{vault}/{name}"
        for vault, settings in stack.vaults.items()
        if any(name in settings.objects(each) for each in ObjectKind)
    )
    return f"Write {next(meant, 'VAULT/NAME')}, or an existing object's URL or ARM id."


def _own_object(
    stack: "Stack", vault: str, name: str, among: list[ObjectKind], wanted: ObjectKind | None
) -> OwnObject:
    settings = own_entry(stack.vaults, vault, "vaults").settings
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
