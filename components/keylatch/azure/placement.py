"""What all that holds keys or data in Azure shares: staying where they are."""

from keylatch.azure.resource_group import ResourceGroup
from keylatch.resources.azure_provider import azure_plugin
from keylatch.resources.component import Component
from keylatch.resources.guard import Facts, Guard


def placement(group: ResourceGroup, name: str | None) -> Facts:
    return {"name": name or "", "location": group.location, "resourceGroup": group.id_fact}


def placement_guard(
    owner: Component,
    group: ResourceGroup,
    *,
    deployed_id: str | None,
    noun: str,
    contents: str,
    name: str | None,
    allow_replace: bool,
    permanent: Facts | None = None,
) -> Guard:
    """Refuses another name, region or resource group, any of which would start afresh with nothing in it."""
    return Guard(
        owner,
        owner.pulumi_resource_name,
        deployed_id=deployed_id,
        subject=f"the {noun} {owner.entry}",
        loss=f"Its {contents} would not move to the new one.",
        identifying=placement(group, name),
        permanent=permanent,
        allow_replace=allow_replace,
        provider=azure_plugin(owner),
    )


def group_and_name(resource_id: str) -> tuple[str, str]:
    parts = resource_id.split("/")
    return parts[4], parts[-1]
