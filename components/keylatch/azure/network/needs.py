"""The use of a subnet, as any section declares it. The subnet's set-up is worked out from these."""

from collections.abc import Iterator
from dataclasses import dataclass

from keylatch.core.findings import KeyPath
from keylatch.core.references import Reference
from keylatch.core.spec import Spec, walk
from keylatch.rules.subnet_uses import SubnetUse
from keylatch.stack.model import Stack


@dataclass(frozen=True)
class SubnetNeed:
    reference: Reference
    use: SubnetUse
    path: KeyPath
    """The path of the reference in the file."""
    by: str
    """The user, as messages name it: "the container group worker"."""
    addresses: int = 0


def all_subnet_needs(stack: Stack) -> Iterator[SubnetNeed]:
    """A spec that uses subnets yields them from a method `subnet_needs(path)`."""
    for path, value in walk(stack, ()):
        if isinstance(value, Spec) and hasattr(value, "subnet_needs"):
            yield from value.subnet_needs(path)
