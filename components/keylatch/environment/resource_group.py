"""The `resourceGroup` section."""

import os

import pulumi

from keylatch.azure.resource_group import ResourceGroup, ResourceGroupArgs
from keylatch.environment.context import Environment, Section
from keylatch.environment.options import entry_options, entry_tags
from keylatch.resources.review import current_review


class ResourceGroupSection(Section):
    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        settings = self.stack.resource_group
        args = ResourceGroupArgs(
            location=pulumi.Config("azure-native").get("location") or os.environ.get("ARM_LOCATION"),
            name=settings.name,
            existing=settings.existing,
            tags=entry_tags(self.stack),
            # `pulumi stack rename` changes the name below.
            renamed_from=settings.renamed_from or current_review().history.stack.replace("/", "-"),
            allow_replace=settings.allow_replace,
        )
        # Deleting a group deletes all that it holds, protected or not.
        options = entry_options(self.stack)
        self.group = ResourceGroup(f"{pulumi.get_project()}-{pulumi.get_stack()}", args, options)

    def outputs(self) -> object:
        return {"id": self.group.id, "name": self.group.name, "location": self.group.location}
