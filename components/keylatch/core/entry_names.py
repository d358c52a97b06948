"""Which deployed thing each entry is.

A renamed entry keeps the Pulumi name that it has in state, so a rename is no step for the engine. Aliases
would not do: they reach only one rename back, and an `up` that fails half-way strands the children of a
parent that it has already renamed.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set

from keylatch.core.errors import Refusal
from keylatch.core.state import Deployed, State
from keylatch.core.wire import EntryNames


class Names:
    def __init__(self, state: State, stored: Sequence[EntryNames] | None) -> None:
        """`stored` is None in format 1 of the state, which kept no history."""
        self._before: dict[str, dict[str, EntryNames]] = defaultdict(dict)
        for each in stored or ():
            if state.named(each.prefix + each.name):
                self._before[each.scope][each.name] = each
        self._now: dict[tuple[str, str], EntryNames] = {}
        self._claimed: dict[tuple[str, str], str] = {}
        self._format_1 = _by_first_name(state) if stored is None else {}
        self._siblings: dict[str, set[str]] = defaultdict(set)

    def expect(self, siblings: Iterable[str]) -> None:
        """Takes note of entries that stand side by side in the stack file, before any is resolved."""
        names = set(siblings)
        for each in names:
            self._siblings[each] = self._siblings[each] | names if each in self._siblings else names

    def resolve(
        self, kind: str, prefix: str, entry: str, former: Sequence[str], is_deployed: Callable[[str], bool]
    ) -> EntryNames:
        """`former` are the names that the program says it had, the first name first."""
        scope, asked = prefix or kind, [*former, entry]
        recorded = self._before[scope]
        # What has no record was deployed in format 1, or by a run that was killed.
        unrecorded = {each: [*former, each] for each in asked if each not in recorded and is_deployed(each)}
        for each in self._first_called(kind, prefix, asked[0]):
            unrecorded.setdefault(each, [asked[0], each])
        matches = _by_names(recorded, asked) if former else self._by_entry(recorded, entry)
        candidates = (*(each for each in unrecorded if each == entry), *matches, *unrecorded)
        name = next(filter(is_deployed, candidates), None)
        had = [] if name is None else recorded[name].names if name in recorded else unrecorded[name]
        names = list(dict.fromkeys([*had, *asked]))
        resolved = EntryNames(kind=kind, prefix=prefix, name=name or entry, entry=entry, names=names)

        # Under different parents, components may share a name. Each of them is then deployed under it.
        other = self._now.setdefault((scope, resolved.name), resolved).entry
        if name is None and is_deployed(entry):
            other = recorded[entry].entry
        if (rival := self._claimed.setdefault((scope, asked[0]), entry)) != entry:
            other = rival
        if other != entry:
            raise Refusal(
                f"{entry!r} and {other!r} both lead to what was deployed as {resolved.name!r}. Give the new "
                "one a name that no entry has had. If both are renamed, run `pulumi up` between the renames."
            )
        return resolved

    def _by_entry(self, recorded: Mapping[str, EntryNames], entry: str) -> Iterator[str]:
        """For an entry without `renamedFrom`: it is unedited, has lost that line, or is renamed back."""
        declared = self._siblings.get(entry, {entry})
        if not (entry in recorded and recorded[entry].names == [entry]) and _is_undone(recorded, declared):
            yield from (name for name, each in recorded.items() if each.first == entry)
        if entry in recorded and recorded[entry].entry == entry:
            yield entry
        yield from (name for name, each in recorded.items() if each.entry == entry)
        yield from (
            name for name, each in recorded.items() if entry in each.names and each.entry not in declared
        )

    def _first_called(self, kind: str, prefix: str, first: str) -> list[str]:
        return [
            name.removeprefix(prefix)
            for each, name in self._format_1.get(first, ())
            if (name.startswith(prefix) if prefix else each.parent_type == kind)
        ]

    def is_declared(self, scope: str, name: str) -> bool:
        """Whether this run has the thing of this Pulumi name, so far."""
        return (scope, name) in self._now

    def entries_for(self, scope: str, name: str) -> list[str]:
        """What the thing of this Pulumi name is called in this run, if it is in it, and was in the last."""
        now, before = self._now.get((scope, name)), self._before[scope].get(name)
        return [*([now.entry] if now else []), before.entry if before else name]

    def names_of(self, scope: str, name: str) -> list[str]:
        before = self._before[scope].get(name)
        return before.names if before else [name]

    def to_store(self) -> list[EntryNames]:
        before = {(scope, name): each for scope, held in self._before.items() for name, each in held.items()}
        return [each for _, each in sorted((before | self._now).items())]


def _by_names(recorded: Mapping[str, EntryNames], asked: Sequence[str]) -> Iterator[str]:
    yield from (name for name, each in recorded.items() if each.first == asked[0])
    yield from (name for wanted in asked for name, each in recorded.items() if wanted in each.names)


def _is_undone(recorded: Mapping[str, EntryNames], declared: Set[str]) -> bool:
    """Names that were moved along a row, from one entry to the next, are all back where they began."""
    renamed = [each for each in recorded.values() if each.entry != each.first]
    return all(each.first in declared for each in renamed) and any(
        each.entry not in declared for each in renamed
    )


def _by_first_name(state: State) -> dict[str, list[tuple[Deployed, str]]]:
    """Format 1 did change Pulumi names, but an id still shows the name that it was made under.

    Each resource comes with the Pulumi name of the entry that it stands for.
    """
    found = defaultdict(list)
    for each in state:
        first = re.sub(r"(/guard|/tags|/publish|-[0-9a-f]{8})$", "", each.id).rpartition("/")[2]
        found[first].append((each, re.sub(r"(/guard|/tags|/publish|-)$", "", each.name)))
    return found
