"""What several of Azure's components declare or look up: their region, a shared key, an identity."""

from dataclasses import dataclass
from typing import Any

import pulumi

from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.base.wire import FIND_REGION, FindRegionArguments, SharedKeyInputs
from keylatch.core.azure_clouds import AzureCloud, cloud_named
from keylatch.core.component import Component
from keylatch.core.resources import PluginResource, look_up, unprotected
from keylatch.core.wire import ResourceType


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
