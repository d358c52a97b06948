"""The access to keys, secrets and certificates that any section of the stack file declares."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from keylatch.azure.access.settings import DirectoryPrincipal
from keylatch.azure.roles import Intent
from keylatch.core.findings import KeyPath
from keylatch.core.references import ObjectKind, Reference
from keylatch.core.spec import Spec, walk
from keylatch.stack.model import Stack


@dataclass(frozen=True)
class ImplicitIdentity:
    """An identity that an entry's own component makes, like `("containerGroups", "worker")`."""

    path: KeyPath

    @property
    def name(self) -> str:
        """What its grants are named after. No entry of `identities` has a slash."""
        return "/".join(map(str, self.path))


@dataclass(frozen=True)
class VaultNeed:
    who: Reference | DirectoryPrincipal | ImplicitIdentity
    reference: Reference
    intent: Intent
    path: KeyPath
    """Where the reference stands."""
    kind: ObjectKind | None = None
    """What the object must be, where the intent does not say."""


@runtime_checkable
class UsesVaults(Protocol):
    def vault_needs(self, path: KeyPath) -> Iterable[VaultNeed]:
        """The access to keys, secrets and certificates that this declares."""


def all_vault_needs(stack: Stack) -> Iterator[VaultNeed]:
    for path, value in walk(stack, ()):
        if isinstance(value, Spec) and isinstance(value, UsesVaults):
            yield from value.vault_needs(path)
