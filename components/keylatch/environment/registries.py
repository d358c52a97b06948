"""The `registries` section, and the existing registries that other sections name."""

from keylatch.azure.registry import (
    ExistingRegistry,
    ExistingRegistryArgs,
    ImageRegistry,
    Registry,
    RegistryArgs,
)
from keylatch.environment.context import Environment, Section
from keylatch.environment.existing import Existing
from keylatch.environment.identities import IdentitiesSection
from keylatch.environment.options import entry_options, entry_tags
from keylatch.environment.resource_group import ResourceGroupSection
from keylatch.rules.references import Reference
from keylatch.settings.registries import RegistrySettings, resolve_registry
from keylatch.settings.resolve import OwnEntry


class RegistriesSection(Section):
    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        self._existing = Existing(self.stack, _existing)
        self.registries = {
            entry: self._create(entry, settings) for entry, settings in self.stack.registries.items()
        }

    def registry(self, reference: Reference) -> ImageRegistry:
        found = resolve_registry(self.stack, reference)
        return self.registries[found.entry] if isinstance(found, OwnEntry) else self._existing.get(found)

    def outputs(self) -> object:
        return {
            entry: {"id": registry.id, "loginServer": registry.login_server}
            for entry, registry in self.registries.items()
        }

    def _create(self, entry: str, settings: RegistrySettings) -> Registry:
        identity = self.environment.section(IdentitiesSection).identity
        args = RegistryArgs(
            resource_group=self.environment.section(ResourceGroupSection).group,
            name=settings.name,
            sku=settings.sku,
            pullers=[*map(identity, settings.pullers)],
            pushers=[*map(identity, settings.pushers)],
            renamed_from=settings.renamed_from,
            allow_replace=settings.allow_replace,
            tags=entry_tags(self.stack, settings.tags),
        )
        return Registry(entry, args, entry_options(self.stack))


def _existing(name: str, registry_id: str, external: bool) -> ExistingRegistry:
    return ExistingRegistry(name, ExistingRegistryArgs(id=registry_id, external_grants=external))
