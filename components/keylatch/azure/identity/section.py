"""The `identities` section, and every other principal that the stack file names."""

import pulumi

from keylatch.azure.access.principal import Identity, Principal
from keylatch.azure.access.settings import DirectoryPrincipal
from keylatch.azure.identity.component import ExistingIdentity, ManagedIdentity, ManagedIdentityArgs
from keylatch.azure.identity.spec import IDENTITIES, IdentitySettings
from keylatch.azure.resource_group.section import ResourceGroupSection
from keylatch.azure.roles import Intent
from keylatch.azure.vault.needs import ImplicitIdentity, VaultAccess, vault_access
from keylatch.core.references import IDENTITY_TYPE, ArmId, Reference
from keylatch.stack.resolve import OwnEntry, resolve_azure
from keylatch.stack.section import Section, Sections, entry_tags

_KEEPS_DATA_READABLE = (Intent.WRAP, Intent.DECRYPT)


class IdentitiesSection(Section):
    key = IDENTITIES
    built: dict[str, ManagedIdentity]

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self._access = vault_access(self.stack)
        self._existing: dict[str, ExistingIdentity] = {}
        encrypting = {
            access.who.entry
            for access in self._access
            if isinstance(access.who, OwnEntry) and self.is_protected(access)
        }
        self.built = {
            entry: self._create(entry, settings, protect=entry in encrypting)
            for entry, settings in self.stack[IDENTITIES].items()
        }

    def identity(self, who: Reference | DirectoryPrincipal) -> Identity:
        return Principal.of(who.id, who.type) if isinstance(who, DirectoryPrincipal) else self.managed(who)

    def managed(self, reference: Reference) -> ManagedIdentity | ExistingIdentity:
        found = resolve_azure(reference, self.stack[IDENTITIES], "identities", IDENTITY_TYPE)
        return self.built[found.entry] if isinstance(found, OwnEntry) else self._look_up(found)

    def principal_name(self, access: VaultAccess) -> str:
        """What a vault plans the access policy under."""
        match access.who:
            case OwnEntry() as own:
                return own.entry
            case ArmId() as existing:
                return self._look_up(existing).principal.name
            case ImplicitIdentity() as made:
                return made.name
            case someone:
                return self.identity(someone).principal.name

    def finish(self) -> None:
        """Grants come last, since a vault may name these identities among its operators."""
        from keylatch.azure.vault.section import VaultsSection

        for access in self._access:
            if access.path[0] == "identities":
                granted = self.sections.section(VaultsSection).resolved(access.target)
                identity = self.built[str(access.path[1])]
                granted.grant(identity, access.intent, protect=self.is_protected(access))

    def outputs(self) -> object:
        return {
            entry: {"id": identity.id, "principalId": identity.principal_id, "clientId": identity.client_id}
            for entry, identity in self.built.items()
        }

    def _create(self, entry: str, settings: IdentitySettings, *, protect: bool) -> ManagedIdentity:
        args = ManagedIdentityArgs(
            resource_group=self.sections.section(ResourceGroupSection).built,
            name=settings.name,
            tags=entry_tags(self.stack, settings.tags),
            renamed_from=settings.renamed_from,
        )
        return ManagedIdentity(entry, args, pulumi.ResourceOptions(protect=protect))

    def _look_up(self, identity_id: ArmId) -> ExistingIdentity:
        name = f"{identity_id.subscription}/{identity_id.resource_group}/{identity_id.name}".lower()
        if name not in self._existing:
            self._existing[name] = ExistingIdentity(name, str(identity_id))
        return self._existing[name]

    def is_protected(self, access: VaultAccess) -> bool:
        return self.stack.protect and access.intent in _KEEPS_DATA_READABLE
