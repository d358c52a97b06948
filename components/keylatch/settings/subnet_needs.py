"""The use of a subnet, as any section declares it. The subnet's set-up is worked out from these."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from keylatch.rules.references import SUBNET_TYPE, ArmId, Local, Reference
from keylatch.rules.subnet_uses import Occupant, SubnetUse, objections
from keylatch.settings.base import Model, walk
from keylatch.settings.findings import KeyPath, NoSuchEntry
from keylatch.settings.place import Place
from keylatch.settings.resolve import OwnEntry, resolve_azure

if TYPE_CHECKING:
    from keylatch.settings.network import SubnetSettings
    from keylatch.settings.stack import Stack


@dataclass(frozen=True)
class SubnetNeed:
    reference: Reference
    use: SubnetUse
    path: KeyPath
    """Where the reference stands."""
    by: str
    """As it stands in a sentence: "the container group worker"."""
    addresses: int = 0


@runtime_checkable
class UsesSubnets(Protocol):
    def subnet_needs(self, path: KeyPath) -> Iterable[SubnetNeed]: ...


def resolve_subnet(stack: "Stack", reference: Reference) -> "OwnEntry[SubnetSettings] | ArmId":
    if stack.network is None and isinstance(reference.target, Local):
        raise NoSuchEntry(
            f"This stack has no `network` to hold the subnet {str(reference)!r}. "
            "Add one, or give the ARM id of an existing subnet.",
            "network",
        )
    subnets = stack.network.subnets if stack.network else {}
    return resolve_azure(reference, subnets, "subnets", SUBNET_TYPE)


def all_subnet_needs(stack: "Stack") -> Iterator[SubnetNeed]:
    for path, value in walk(stack, ()):
        if isinstance(value, Model) and isinstance(value, UsesSubnets):
            yield from value.subnet_needs(path)


def subnet_uses(stack: "Stack") -> dict[str, list[SubnetUse]]:
    """For all of the stack's own subnets at once, since it takes a walk through the whole file."""
    uses: dict[object, dict[SubnetUse, None]] = defaultdict(dict)
    for need in all_subnet_needs(stack):
        uses[need.reference.target][need.use] = None
    return {entry: list(uses[Local((entry,))]) for entry in (stack.network.subnets if stack.network else ())}


def check_subnet_needs(at: Place) -> None:
    """An existing subnet is checked at preview instead, when it has been looked up."""
    sharing: dict[str, list[SubnetNeed]] = defaultdict(list)
    for need in all_subnet_needs(at.stack):
        with at.to(need.path).checking():
            found = resolve_subnet(at.stack, need.reference)
            if isinstance(found, OwnEntry) and (at / "network" / "subnets" / found.entry).is_intact:
                sharing[found.entry].append(need)
    uses = subnet_uses(at.stack) if sharing else {}
    for entry, needs in sharing.items():
        assert at.stack.network is not None
        planned = at.stack.network.subnets[entry].plan(entry, uses[entry])
        paths = {Occupant(need.by, need.use, need.addresses): need.path for need in needs}
        for occupant, reason in objections(planned, paths):
            at.to(paths[occupant]).refuse(f"The subnet {entry!r} cannot serve {occupant.name}. {reason}")
