"""The `resourceGroup` section."""

from typing import Annotated

from pydantic import AfterValidator

from keylatch.core import names
from keylatch.core.fields import Named
from keylatch.core.references import RESOURCE_GROUP_TYPE, ArmId
from keylatch.core.spec import OrOutput, Spec
from keylatch.core.validation import ValidationContext
from keylatch.stack.model import SectionKey


def _name_or_id(text: str) -> str:
    if "/" in text:
        return str(ArmId.parse(text).require(RESOURCE_GROUP_TYPE))
    return names.RESOURCE_GROUP.check(text)


class ResourceGroupSpec(Spec):
    """The resource group that holds the stack's Azure resources."""

    name: OrOutput[Annotated[str, Named(names.RESOURCE_GROUP)]] | None = None
    """Its name in Azure. Default: the project and the stack, or the component's name, and a suffix."""
    existing: OrOutput[Annotated[str, AfterValidator(_name_or_id)]] | None = None
    """The name or ARM id of a group to use, which is never changed or deleted. Default: one is made."""
    renamed_from: str | None = None
    """The name that it was first deployed under. A stack file needs none after `pulumi stack rename`."""
    allow_replace: bool = False
    """Lets an edit replace the group. What it holds needs `allowReplace` too."""

    @property
    def existing_name(self) -> str | None:
        return self.existing.rpartition("/")[2] if isinstance(self.existing, str) else None

    def check(self, at: ValidationContext) -> None:
        if self.name is not None and self.existing is not None:
            at.refuse("`name` makes a group and `existing` uses an existing one. Keep one of them.")


RESOURCE_GROUP = SectionKey[ResourceGroupSpec](
    "resource_group",
    ResourceGroupSpec,
    ResourceGroupSpec.model_construct(),
    "Where Azure resources go. Default: a new group.",
)
