"""What a stack remembers from run to run: the names that each entry has had, and what it has deleted.

A renamed entry keeps the Pulumi name that it has in state, so a rename is no step for the engine. Aliases
would not do: they reach only one rename back, and an `up` that fails half-way strands the children of a
parent that it has already renamed.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime

import pulumi

from keylatch.resources.state import Deployed, State
from keylatch.rules.ownership import STACK_TAG
from keylatch.rules.refusal import Refusal
from keylatch.schema.history import HISTORY, HISTORY_NAME, Deletion, EntryNames, HistoryOutputs


class History:
    def __init__(self, state: State) -> None:
        found = next((each for each in state.named(HISTORY_NAME) if each.type == HISTORY), None)
        stored = HistoryOutputs.model_validate(found.outputs if found else {})
        self.stack = stored.stack or _stack_in_tags(state) or f"{pulumi.get_project()}/{pulumi.get_stack()}"
        """As `project/stack`, from before any `pulumi stack rename`."""
        self._before: dict[str, dict[str, EntryNames]] = {}
        for each in stored.entries:
            if state.named(each.prefix + each.name):
                self._before.setdefault(each.scope, {})[each.name] = each
        self._is_stored = bool(stored.stack)
        self._format_1 = {} if self._is_stored else _by_first_name(state)
        self._now: dict[tuple[str, str], EntryNames] = {}
        deployed, now = {each.id for each in state}, datetime.now(UTC)
        self.deletions = [each for each in stored.deletions if each.until > now and each.id not in deployed]

    def resolve(
        self, kind: str, prefix: str, entry: str, former: Sequence[str], is_deployed: Callable[[str], bool]
    ) -> EntryNames:
        """Which deployed thing `entry` is, if any. `former` are the names that the program says it had."""
        scope, asked = prefix or kind, [*former, entry]
        known = {name: each.names for name, each in self._before.get(scope, {}).items()}
        # What has no record was deployed in format 1, or by a run that was killed.
        unrecorded = {each: [*former, each] for each in asked if each not in known and is_deployed(each)}
        for each in self._first_called(kind, prefix, asked[0]):
            unrecorded.setdefault(each, [asked[0], each])
        candidates = (
            *(name for name in unrecorded if name == entry),
            *(name for name, names in known.items() if names[0] == asked[0]),
            *(name for each in asked for name, names in known.items() if each in names),
            *unrecorded,
        )
        name = next(filter(is_deployed, candidates), None)
        had = [] if name is None else (known | unrecorded)[name]
        names = list(dict.fromkeys([*had, *asked]))
        resolved = EntryNames(kind=kind, prefix=prefix, name=name or entry, entry=entry, names=names)
        other = self._now.setdefault((scope, resolved.name), resolved).entry
        if other != entry:
            raise Refusal(
                f"{entry!r} and {other!r} both lead to what was deployed as {resolved.name!r}. Give the new "
                "one a name that no entry has had. If both are renamed, run `pulumi up` between the renames."
            )
        return resolved

    def _first_called(self, kind: str, prefix: str, first: str) -> list[str]:
        return [
            name.removeprefix(prefix)
            for each, name in self._format_1.get(first, ())
            if (name.startswith(prefix) if prefix else each.parent_type == kind)
        ]

    def entries_for(self, scope: str, name: str) -> list[str]:
        """What the thing of this Pulumi name is called in this run, if it is in it, and was in the last."""
        now, before = self._now.get((scope, name)), self._before.get(scope, {}).get(name)
        return [*([now.entry] if now else []), before.entry if before else name]

    def is_declared(self, scope: str, name: str) -> bool:
        """Whether this run has the thing of this Pulumi name, so far."""
        return (scope, name) in self._now

    def names_of(self, scope: str, name: str) -> list[str]:
        before = self._before.get(scope, {}).get(name)
        return before.names if before else [name]

    def deletion_of(self, kind: str, names: Iterable[str]) -> Deletion | None:
        """The latest that can still be undone."""
        wanted = set(names)
        return next(
            (each for each in self.deletions[::-1] if each.kind == kind and wanted & {*each.names}), None
        )

    def save(self) -> None:
        """In a component's outputs, which take no plugin to store, and show as no change in a preview."""
        before = {(scope, name): each for scope, held in self._before.items() for name, each in held.items()}
        entries = [each for _, each in sorted((before | self._now).items())]
        if entries or self._is_stored:
            outputs = HistoryOutputs(stack=self.stack, entries=entries, deletions=self.deletions)
            pulumi.ComponentResource(HISTORY, HISTORY_NAME).register_outputs(outputs.to_wire())


def _by_first_name(state: State) -> dict[str, list[tuple[Deployed, str]]]:
    """Format 1 kept no history, and did change Pulumi names. But an id still shows the name that it was made
    under. Each resource comes with the Pulumi name of the entry that it stands for."""
    found = defaultdict(list)
    for each in state:
        first = re.sub(r"(/guard|/tags|/publish|-[0-9a-f]{8})$", "", each.id).rpartition("/")[2]
        found[first].append((each, re.sub(r"(/guard|/tags|/publish|-)$", "", each.name)))
    return found


def _stack_in_tags(state: State) -> str | None:
    tags = (each.inputs.get("tags") for each in state if each.parent_type.startswith("keylatch:"))
    return next((each[STACK_TAG] for each in tags if isinstance(each, dict) and STACK_TAG in each), None)
