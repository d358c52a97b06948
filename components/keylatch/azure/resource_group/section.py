"""The `resourceGroup` section."""

import os

import pulumi

from keylatch.azure.resource_group.component import ResourceGroup, ResourceGroupArgs
from keylatch.azure.resource_group.spec import RESOURCE_GROUP
from keylatch.core.review import current_review
from keylatch.core.spec import Tags
from keylatch.stack.section import Section, Sections, entry_options, entry_tags


class ResourceGroupSection(Section):
    key = RESOURCE_GROUP
    built: ResourceGroup

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        settings = self.stack[RESOURCE_GROUP]
        args = ResourceGroupArgs.from_settings(
            settings,
            location=pulumi.Config("azure-native").get("location") or os.environ.get("ARM_LOCATION"),
            tags=entry_tags(self.stack),
            # `pulumi stack rename` changes the name below.
            renamed_from=settings.renamed_from or current_review().history.stack.replace("/", "-"),
        )
        # Deleting a group deletes all that it holds, protected or not.
        options = entry_options(self.stack)
        self.built = ResourceGroup(f"{pulumi.get_project()}-{pulumi.get_stack()}", args, options)

    def outputs(self) -> object:
        return {"id": self.built.id, "name": self.built.name, "location": self.built.location}


def placed(sections: Sections, tags: Tags) -> dict[str, object]:
    """The arguments that every entry in the stack's resource group gets."""
    group = sections.section(ResourceGroupSection).built
    return {"resource_group": group, "tags": entry_tags(sections.stack, tags)}
