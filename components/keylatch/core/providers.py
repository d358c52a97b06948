"""The explicit `keylatch` providers: one beside each provider instance of a cloud."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import pulumi
from pydantic.alias_generators import to_camel

Selectors = Mapping[str, pulumi.Input[Any]]


class KeylatchProvider(pulumi.ProviderResource):
    """Its inputs stay in state and are replayed on destroy, so they hold no credential and no caller."""

    def __init__(self, name: str, selectors: Selectors, beside: pulumi.ProviderResource | None) -> None:
        super().__init__("keylatch", name, {to_camel(field): value for field, value in selectors.items()})
        self._selectors, self.beside = selectors, beside

    def selector(self, field: str) -> pulumi.Output[Any]:
        return pulumi.Output.from_input(self._selectors[field])


# By stack, because tests run many programs in one process.
_providers: WeakKeyDictionary[pulumi.Resource, dict[str, KeylatchProvider]] = WeakKeyDictionary()


def provider_beside(
    package: str,
    component: pulumi.Resource,
    selectors: Callable[[pulumi.ProviderResource | None], Selectors],
) -> KeylatchProvider:
    """The provider that signs in where `component`'s provider of `package` does.

    `selectors` is given that provider, or None for the default one. The result has a fixed name and no
    parent, whichever component asks first: moving a resource to another provider would replace it.
    """
    cloud_provider = component.get_provider(f"{package}:index:Provider")
    name = package if cloud_provider is None else f"{package}/{cloud_provider.pulumi_resource_name}"
    made = _providers.setdefault(pulumi.runtime.get_root_resource() or component, {})
    if name not in made:
        made[name] = KeylatchProvider(name, selectors(cloud_provider), cloud_provider)
    if made[name].beside is not cloud_provider:
        raise pulumi.RunError(
            f"Two providers are named {name}, and Keylatch tells them apart by name. Rename one of them."
        )
    return made[name]


async def given_to(provider: pulumi.ProviderResource, arguments: Sequence[str]) -> dict[str, Any]:
    """What an explicit provider was given, with None for the rest.

    The engine is asked, because the SDKs' providers forget most arguments whose name has two words.
    """
    recorded = pulumi.CustomResource(
        f"pulumi:providers:{provider.package}",
        provider.pulumi_resource_name,
        dict.fromkeys(map(to_camel, arguments)),
        pulumi.ResourceOptions(urn=await provider.urn.future()),
    )
    return {argument: await vars(recorded)[to_camel(argument)].future() for argument in arguments}
