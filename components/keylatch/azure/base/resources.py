"""What several of Azure's components declare or look up: their region, a shared key, a resource."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import pulumi

from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.base.wire import FIND_REGION, ById, FindRegionArguments, SharedKeyInputs
from keylatch.core.azure_clouds import AzureCloud, cloud_named
from keylatch.core.component import Component
from keylatch.core.references import ArmId
from keylatch.core.resources import PluginResource, known_in_preview, look_up, unprotected
from keylatch.core.wire import FunctionType, Properties, ResourceType

Found = TypeVar("Found", bound=Properties)


@dataclass(frozen=True)
class Region:
    name: str
    cloud: AzureCloud
    zones: list[str]


def region_of(component: pulumi.Resource, location: pulumi.Output[str]) -> pulumi.Output[Region]:
    plugin = azure_plugin(component)

    def find(name: str) -> Region:
        found = look_up(FIND_REGION, FindRegionArguments(location=name), plugin)
        return Region(found.name, cloud_named(found.cloud), found.zones)

    return location.apply(find)


def find_by_id(owner: Component, function: FunctionType[ById, Found], resource_id: str) -> Found:
    return look_up(function, ById(id=resource_id), azure_plugin(owner))


def lasting_outputs(
    owner: Component, resource: pulumi.CustomResource, get: Callable[..., object], name_keyword: str
) -> Callable[[Callable[[Any], Any]], pulumi.Output[Any]]:
    """Returns a reader of the outputs that no update of `resource` can change: see `known_in_preview`.

    `get` is the SDK's `get_*_output` for its type, which takes the resource's name as `name_keyword`.
    """

    def ask(resource_id: str) -> object:
        arm_id = ArmId.split(resource_id)
        names = {"resource_group_name": arm_id.resource_group, name_keyword: arm_id.name}
        return get(**names, opts=pulumi.InvokeOutputOptions(parent=owner))

    return lambda read: known_in_preview(resource, read(resource), lambda id_: read(ask(id_)))


def shared_key(
    owner: Component,
    kind: ResourceType[SharedKeyInputs, Any],
    resource_id: pulumi.Input[str],
    instance: pulumi.Input[str],
) -> pulumi.Output[str]:
    inputs = {"resource_id": resource_id, "instance": instance}
    options = unprotected(owner.child_options(provider=azure_plugin(owner)))
    fetched = PluginResource(kind, f"{owner.pulumi_resource_name}/key", inputs, options)
    return pulumi.Output.secret(fetched.output("value"))
