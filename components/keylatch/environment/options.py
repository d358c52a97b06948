"""What every entry of a stack file passes on to its component."""

import pulumi

from keylatch.resources.review import current_review
from keylatch.rules.ownership import STACK_TAG
from keylatch.settings.stack import Stack


def entry_options(stack: Stack) -> pulumi.ResourceOptions:
    return pulumi.ResourceOptions(protect=stack.protect)


def entry_tags(stack: Stack, own: dict[str, str] | None = None) -> dict[str, str]:
    """The stack's tags, the entry's own, and the one by which strays can be traced to their stack."""
    return {**stack.tags, **(own or {}), STACK_TAG: current_review().history.stack}
