"""The `registries` section, and the existing registries that other sections name."""

from keylatch.azure.identity.section import IdentitiesSection
from keylatch.azure.registry.component import ExistingRegistry, ImageRegistry, Registry, RegistryArgs
from keylatch.azure.registry.spec import REGISTRIES, RegistrySettings, resolve_registry
from keylatch.azure.resource_group.section import placed
from keylatch.core.references import Reference
from keylatch.stack.resolve import OwnEntry
from keylatch.stack.section import Existing, Section, Sections, entry_options


class RegistriesSection(Section):
    key = REGISTRIES
    built: dict[str, Registry]

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self._existing = Existing(self.stack, _existing)
        self.built = {
            entry: self._create(entry, settings) for entry, settings in self.stack[REGISTRIES].items()
        }

    def registry(self, reference: Reference) -> ImageRegistry:
        found = resolve_registry(self.stack, reference)
        return self.built[found.entry] if isinstance(found, OwnEntry) else self._existing.get(found)

    def outputs(self) -> object:
        return {
            entry: {"id": registry.id, "loginServer": registry.login_server}
            for entry, registry in self.built.items()
        }

    def _create(self, entry: str, settings: RegistrySettings) -> Registry:
        identity = self.sections.section(IdentitiesSection).identity
        args = RegistryArgs.from_settings(
            settings,
            **placed(self.sections, settings.tags),
            pullers=[*map(identity, settings.pullers)],
            pushers=[*map(identity, settings.pushers)],
        )
        return Registry(entry, args, entry_options(self.stack))


def _existing(name: str, registry_id: str, external: bool) -> ExistingRegistry:
    return ExistingRegistry(name, id=registry_id, external_grants=external)
