"""The `identities` section."""

from collections.abc import Iterable
from typing import Annotated

from keylatch.azure.base.spec import check_azure_tags
from keylatch.azure.roles import Intent
from keylatch.azure.vault.needs import VaultNeed
from keylatch.core import names
from keylatch.core.fields import Ref, named
from keylatch.core.findings import KeyPath
from keylatch.core.references import Local, Reference
from keylatch.core.spec import Entry, Tags
from keylatch.stack.model import Settings, StackContext, entries


class IdentitySettings(Entry, Settings):
    """A user-assigned managed identity, and what it may do."""

    cloud = "azure"

    name: Annotated[str, named(names.IDENTITY)] | None = None
    """Its name in Azure. Default: the entry's name and a random suffix."""
    tags: Tags = {}
    """Added to the stack's tags."""
    reads: tuple[Ref, ...] = ()
    """Secrets and certificates whose values it may read, and keys whose public part it may read."""
    wraps: tuple[Ref, ...] = ()
    """Keys with which it may wrap and unwrap other keys."""
    decrypts: tuple[Ref, ...] = ()
    """Keys with which it may encrypt and decrypt."""
    signs: tuple[Ref, ...] = ()
    """Keys with which it may sign and verify."""
    writes: tuple[Ref, ...] = ()
    """Secrets that it may read and set."""

    def fixed_name(self, entry: str) -> str | None:
        return self.name

    def check_in_stack(self, at: StackContext) -> None:
        check_azure_tags(self.tags, at / "tags")
        if not self.name and not names.IDENTITY.allows("x" * (len(at.entry) + names.AUTO_NAME_SUFFIX)):
            at.refuse("This name is too long for an identity. Shorten it to 120 characters, or give `name`.")

    def vault_needs(self, path: KeyPath) -> Iterable[VaultNeed]:
        itself = Reference(Local((str(path[-1]),)))
        for intent in Intent:
            key = f"{intent}s"
            for index, reference in enumerate(getattr(self, key)):
                yield VaultNeed(itself, reference, intent, (*path, key, index))


IDENTITIES = entries("identities", IdentitySettings, "Managed identities, and their access to vaults.")
