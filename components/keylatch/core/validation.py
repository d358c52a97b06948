"""The context of a check: the path that it stands at, and the report of mistakes and warnings."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

from keylatch.core.errors import Refusal
from keylatch.core.findings import Finding, KeyPath, NoSuchEntry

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
class ValidationContext:
    report: Report
    path: KeyPath = ()

    def __truediv__(self, key: str | int) -> Self:
        return self.to((*self.path, key))

    def to(self, path: KeyPath) -> Self:
        return replace(self, path=path)

    @property
    def has_valid_name(self) -> bool:
        """The stack file has a rule for all entries' names, and reports one that breaks it."""
        return True

    @property
    def inherited_tags(self) -> Mapping[str, str]:
        return {}

    @property
    def entry(self) -> str:
        return str(self.path[-1])

    @property
    def failed_validation(self) -> bool:
        """What the file says here is unknown, and the model holds the default."""
        return self.report.set_aside.covers(self.path)

    @property
    def has_no_errors(self) -> bool:
        """Nothing inside was set aside, so what the model lacks the file lacks too."""
        return not self.report.set_aside.has_any_within(self.path)

    def refuse(self, message: str) -> None:
        if not self.failed_validation:
            self.report.mistakes.append(Finding(self.path, message))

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
