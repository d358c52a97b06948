"""Where a cross-check stands: it sees the whole stack from there, and reports there."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from keylatch.rules.refusal import Refusal
from keylatch.settings.config import Config
from keylatch.settings.findings import Finding, KeyPath, NoSuchEntry

if TYPE_CHECKING:
    from keylatch.settings.stack import Stack


MOST_SUGGESTIONS = 20
"""Finding the name that was meant takes a look at every entry, so only the first mistakes get one."""


class SetAside:
    """What had a mistake and was taken out, so that the rest could still be checked."""

    def __init__(self) -> None:
        self._paths: set[KeyPath] = set()
        self._holders: set[KeyPath] = set()
        self._names: set[str | int] = set()

    def add(self, path: KeyPath) -> None:
        self._paths.add(path)
        self._holders.update(_outwards(path))
        self._names.add(path[-1])

    def covers(self, path: KeyPath) -> bool:
        return not self._paths.isdisjoint(_outwards(path))

    def has_any_within(self, path: KeyPath) -> bool:
        return path in self._holders

    def has_any_named(self, names: Iterable[str]) -> bool:
        return not self._names.isdisjoint(names)


def _outwards(path: KeyPath) -> Iterator[KeyPath]:
    return (path[:length] for length in range(len(path), -1, -1))


@dataclass
class Report:
    mistakes: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    set_aside: SetAside = field(default_factory=SetAside)
    suggestions: int = 0

    def may_suggest(self) -> bool:
        self.suggestions += 1
        return self.suggestions <= MOST_SUGGESTIONS


@dataclass(frozen=True)
class Place:
    stack: "Stack"
    config: Config
    report: Report
    path: KeyPath = ()

    def __truediv__(self, key: str | int) -> "Place":
        return self.to((*self.path, key))

    def to(self, path: KeyPath) -> "Place":
        return replace(self, path=path)

    @property
    def entry(self) -> str:
        return str(self.path[-1])

    @property
    def was_set_aside(self) -> bool:
        """What the file says here is unknown, and the model holds the default."""
        return self.report.set_aside.covers(self.path)

    @property
    def is_intact(self) -> bool:
        """Nothing inside was set aside, so what the model lacks the file lacks too."""
        return not self.report.set_aside.has_any_within(self.path)

    def refuse(self, message: str) -> None:
        if not self.was_set_aside:
            self.report.mistakes.append(Finding(self.path, message))

    def lacks(self, message: str) -> None:
        """Refuses because a config key is not set, unless it may come from where we cannot look."""
        if self.config.is_partial:
            self.warn(f"Unless an imported environment sets it: {message}")
        else:
            self.refuse(message)

    def warn(self, message: str) -> None:
        self.report.warnings.append(Finding(self.path, message))

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Reports a Refusal from the block as a mistake here, and goes on."""
        try:
            yield
        except NoSuchEntry as missing:
            if not self.report.set_aside.has_any_named(missing.names):
                self.refuse(str(missing) if self.report.may_suggest() else missing.cause)
        except Refusal as refusal:
            self.refuse(str(refusal))
