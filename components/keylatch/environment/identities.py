"""The `identities` section, and every other principal that the stack file names."""

import pulumi

from keylatch.azure.managed_identity import ExistingIdentity, ManagedIdentity, ManagedIdentityArgs
from keylatch.azure.principal import Identity, Principal
from keylatch.environment.context import Environment, Section
from keylatch.environment.options import entry_tags
from keylatch.environment.resource_group import ResourceGroupSection
from keylatch.rules.references import IDENTITY_TYPE, ArmId, Reference
from keylatch.rules.vault_access import Intent
from keylatch.settings.access import MadeFor, VaultAccess
from keylatch.settings.identities import IdentitySettings
from keylatch.settings.principals import DirectoryPrincipal
from keylatch.settings.resolve import OwnEntry, resolve_azure

_KEEPS_DATA_READABLE = (Intent.WRAP, Intent.DECRYPT)


class IdentitiesSection(Section):
    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        self._access = self.stack.vault_access()
        self._existing: dict[str, ExistingIdentity] = {}
        encrypting = {
            access.who.entry
            for access in self._access
            if isinstance(access.who, OwnEntry) and self.is_protected(access)
        }
        self.identities = {
            entry: self._create(entry, settings, protect=entry in encrypting)
            for entry, settings in self.stack.identities.items()
        }

    def identity(self, who: Reference | DirectoryPrincipal) -> Identity:
        return Principal.of(who.id, who.type) if isinstance(who, DirectoryPrincipal) else self.managed(who)

    def managed(self, reference: Reference) -> ManagedIdentity | ExistingIdentity:
        found = resolve_azure(reference, self.stack.identities, "identities", IDENTITY_TYPE)
        return self.identities[found.entry] if isinstance(found, OwnEntry) else self._look_up(found)

    def principal_name(self, access: VaultAccess) -> str:
        """What a vault plans the access policy under."""
        match access.who:
            case OwnEntry() as own:
                return own.entry
            case ArmId() as existing:
                return self._look_up(existing).principal.name
            case MadeFor() as made:
                return made.name
            case someone:
                return self.identity(someone).principal.name

    def finish(self) -> None:
        """Grants come last, since a vault may name these identities among its operators."""
        from keylatch.environment.vaults import VaultsSection

        for access in self._access:
            if access.path[0] == "identities":
                granted = self.environment.section(VaultsSection).resolved(access.target)
                identity = self.identities[str(access.path[1])]
                granted.grant(identity, access.intent, protect=self.is_protected(access))

    def outputs(self) -> object:
        return {
            entry: {"id": identity.id, "principalId": identity.principal_id, "clientId": identity.client_id}
            for entry, identity in self.identities.items()
        }

    def _create(self, entry: str, settings: IdentitySettings, *, protect: bool) -> ManagedIdentity:
        args = ManagedIdentityArgs(
            resource_group=self.environment.section(ResourceGroupSection).group,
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
