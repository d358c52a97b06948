"""What an interrupted run made and never recorded, and what to do with it.

The engine notes a create as pending, with its inputs, before it calls the cloud, and records the resource
once the cloud has answered. A crash in between leaves only the note.
"""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from keylatch.cli.doctor.findings import Finding, problem, warning
from keylatch.core.engine_formats import Urn
from keylatch.core.facts import Overwritten, Tagged, facts_of
from keylatch.core.ownership import STACK_TAG

_TAGGED = "carries this stack's tag and is not in its state."


@dataclass(frozen=True)
class PendingCreate:
    stack: str
    record: Mapping[str, Any]
    provider_inputs: Mapping[str, Any]

    @property
    def type(self) -> str:
        return str(self.record["type"])

    @property
    def name(self) -> str:
        return Urn.parse(self.record["urn"]).name

    @property
    def inputs(self) -> Mapping[str, Any]:
        return self.record.get("inputs") or {}

    @property
    def texts(self) -> dict[str, str]:
        """The inputs that can be part of an id. A secret one is masked, and so is not among them."""
        return {name: value for name, value in self.inputs.items() if isinstance(value, str)}

    @property
    def needs_look_up(self) -> bool:
        """Whether it may have left something that the search by the stack's tag does not find."""
        kind = facts_of(self.type).leftover
        # A resource that a program declares with the provider's own class may lack the tag.
        is_found_by_tag = isinstance(kind, Tagged) and STACK_TAG in (self.inputs.get("tags") or {})
        return not is_found_by_tag and not isinstance(kind, Overwritten)

    def adoption(self, resource_id: str) -> list[str]:
        """Not `refresh --import-pending-creates`: that drops the note, and puts nothing in the state."""
        words = ["pulumi", "import", self.type, self.name, resource_id, "--stack", self.stack]
        words += ["--parent", f"parent={self.record['parent']}"]
        words += ["--provider", f"provider={self.record['provider'].rpartition('::')[0]}"]
        return [*words, "--protect=false", "--generate-code=false", "--yes"]

    def not_checked(self) -> Finding:
        return warning(
            f"Not checked: whether the interrupted run made {self.name} ({self.type}).",
            "Look for it yourself. `pulumi stack export` has its inputs, under `pending_operations`.",
        )


@dataclass(frozen=True)
class Leftover:
    id: str
    removal: Sequence[str]
    contents: str = ""
    """What would be lost with it."""
    adoption: Sequence[str] = ()
    """The command that keeps it, where that is the better choice."""
    may_be_older: bool = False
    """It may have existed before the run. The cloud would then have refused the create."""

    def tagged(self) -> Finding:
        """For a resource that has a pending create in the state. Any other is `unexplained`."""
        return warning(
            f"{self.id} {_TAGGED}",
            f"An interrupted run left it, unless that `up` is still running.\n{self._choices()}",
        )

    def interrupted(self, *, stops_up: bool) -> Finding:
        seen = f"{self.id} exists and is not in the state. The interrupted run was creating it."
        return Finding("problem" if stops_up else "warning", seen, self._choices())

    def _choices(self) -> str:
        lines = []
        if self.may_be_older:
            lines.append("It may have been there before, and be someone else's: ask whoever owns its parent.")
        if self.contents:
            lines.append(f"It may contain {self.contents}, which would be lost with it.")
        if self.adoption:
            lines.append(
                f"Better keep it, and check that `up` does not replace it: {shlex.join(self.adoption)}"
            )
        lines.append(f"Once you know that nothing uses it: {shlex.join(self.removal)}")
        return "\n".join(lines)


def unexplained(resource_id: str, contents: str = "", doubt: str = "") -> Finding:
    """The tag proves nothing alone: a stack of the same name in another backend sets the same one."""
    return warning(
        f"{resource_id} {_TAGGED} {doubt or 'The state records no run that was creating it'}.",
        "It may be in use: by a stack of this name in another backend, or since it was taken out of the "
        "state. Check `pulumi whoami --verbose`, and find out whose it is before you delete it."
        + (f"\nIt may contain {contents}, which would be lost with it." if contents else ""),
    )


def someone_elses(resource_id: str, difference: str, pending: PendingCreate) -> Finding:
    return problem(
        f"{resource_id} was there before the interrupted run, or has been changed since: {difference}.",
        f"Leave it. `up` cannot create {pending.name} in its place, so change that in the stack file.",
    )
