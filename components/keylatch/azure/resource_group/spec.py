"""The `resourceGroup` section."""

from typing import Annotated

from pydantic import AfterValidator

from keylatch.core import names
from keylatch.core.fields import named
from keylatch.core.references import RESOURCE_GROUP_TYPE, ArmId
from keylatch.stack.model import SectionKey, Settings, StackContext


def _name_or_id(text: str) -> str:
    if "/" in text:
        return str(ArmId.parse(text).require(RESOURCE_GROUP_TYPE))
    return names.RESOURCE_GROUP.check(text)


class ResourceGroupSettings(Settings):
    """The resource group that holds the stack's Azure resources."""

    name: Annotated[str, named(names.RESOURCE_GROUP)] | None = None
    """Its name in Azure. Left out: the project, the stack and a random suffix."""
    existing: Annotated[str, AfterValidator(_name_or_id)] | None = None
    """The name or ARM id of a group to use, which is never changed or deleted. Left out: one is made."""
    renamed_from: str | None = None
    """`PROJECT-STACK` as first deployed. Left out: what the state says, also after `pulumi stack rename`."""
    allow_replace: bool = False
    """Lets an edit replace the group, and with it everything inside."""

    @property
    def existing_name(self) -> str | None:
        return self.existing.rpartition("/")[2] if self.existing else None

    def check_in_stack(self, at: StackContext) -> None:
        if self.name and self.existing:
            at.refuse("`name` makes a group and `existing` uses one that is there. Keep one of them.")


RESOURCE_GROUP = SectionKey[ResourceGroupSettings](
    "resource_group",
    ResourceGroupSettings,
    ResourceGroupSettings.model_construct(),
    "Where Azure resources go. Left out: a new group.",
)
