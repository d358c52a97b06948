"""What all that holds keys or data in Azure shares: staying where they are."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi
from pulumi_azure_native import resources

from keylatch.azure.base.provider import azure_plugin
from keylatch.core.azure_clouds import location_name
from keylatch.core.component import Component
from keylatch.core.guard import Facts, Forecast, Guard
from keylatch.core.guard_facts import flag

Tags = Mapping[str, pulumi.Input[str]]


_GROUP = "azure-native:resources:ResourceGroup"


@dataclass(frozen=True, kw_only=True)
class ResourceGroupArgs:
    location: pulumi.Input[str] | None = None
    """Where the group and its contents go. For an existing group it defaults to the group's own."""
    name: pulumi.Input[str] | None = None
    """Defaults to the component's name with a random suffix."""
    existing: str | None = None
    """The name or ARM id of a group that is used, and never changed or deleted."""
    tags: Tags | None = None
    renamed_from: str | None = None
    """The name that it was first deployed under."""
    allow_replace: bool = False


class ResourceGroup(Component):
    id: pulumi.Output[str]
    name: pulumi.Output[str]
    location: pulumi.Output[str]
    id_fact: Forecast
    """Its id, for the guards of what it holds."""

    def __init__(
        self, name: str, args: ResourceGroupArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("keylatch:azure:ResourceGroup", name, opts, renamed_from=args.renamed_from)
        name = self.pulumi_resource_name
        # An existing group is in state only as this component's output.
        used_id = self._deployed.outputs.get("id") if self._deployed else None
        deployed_id = self.deployed_id(f"{name}-", _GROUP) or used_id
        if args.existing is None:
            self._create(name, args, deployed_id)
        else:
            self._use(args.existing, args.location)
            self._guard(self.name.apply(str.lower), args, deployed_id)
            self.id_fact = Forecast(self.id.apply(str.lower), self.id.apply(str.lower))
        self.register_outputs({"id": self.id, "name": self.name, "location": self.location})

    def _create(self, name: str, args: ResourceGroupArgs, deployed_id: str | None) -> None:
        if args.location is None:
            raise pulumi.RunError(f"The resource group {name} needs a `location`, such as eastus2.")
        self.location = pulumi.Output.from_input(args.location).apply(location_name)
        guard = self._guard(args.name or "", args, deployed_id)
        group = resources.ResourceGroup(
            f"{name}-",
            resource_group_name=args.name,
            location=self.location,
            tags=args.tags,
            opts=guard.options().merge(guard.new_one_first(args.name)),
        )
        self.id, self.name = group.id, group.name
        advice = "" if deployed_id else "If you renamed the resource group, give it `renamedFrom` instead."
        self.id_fact = Forecast(self.id.apply(str.lower), guard.unless_replaced(deployed_id), advice)

    def _guard(
        self, group_name: pulumi.Input[str], args: ResourceGroupArgs, deployed_id: str | None
    ) -> Guard:
        plugin = azure_plugin(self)
        return Guard(
            self,
            self.pulumi_resource_name,
            deployed_id=deployed_id,
            subject="the resource group",
            loss="A group that this stack made would be deleted with all that it holds. "
            "Any other would lose what this stack put there.",
            identifying={
                "location": self.location,
                "name": group_name,
                "existing": flag(args.existing),
                "subscription": plugin.selector("subscription_id"),
            },
            allow_replace=args.allow_replace,
            provider=plugin,
        )

    def _use(self, existing: str, location: pulumi.Input[str] | None) -> None:
        group = resources.get_resource_group_output(
            _name_in(existing), opts=pulumi.InvokeOutputOptions(parent=self)
        )

        groups = (each for each in self._review.state if each.type == _GROUP)
        made_here = {each.id.lower() for each in groups if each.parent_type == self.pulumi_resource_type}

        def usable(found: resources.GetResourceGroupResult) -> resources.GetResourceGroupResult:
            if existing.startswith("/") and found.id.lower() != existing.rstrip("/").lower():
                raise pulumi.RunError(
                    f"The resource group {existing} is not in the provider's subscription. "
                    f"Set `azure-native:subscriptionId` to {existing.split('/')[2]}."
                )
            if found.id.lower() in made_here:
                raise pulumi.RunError(
                    f"This stack made the resource group {found.name}. Calling it `existing` would delete "
                    "it, with all that it holds. Undo the edit."
                )
            return found

        checked = group.apply(usable)
        self.id, self.name = checked.id, checked.name
        chosen: pulumi.Output[str] = (
            checked.location if location is None else pulumi.Output.from_input(location)
        )
        self.location = chosen.apply(location_name)


def _name_in(name_or_id: str) -> str:
    return name_or_id.rstrip("/").rpartition("/")[2]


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
