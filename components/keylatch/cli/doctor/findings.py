"""The result of a check."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from keylatch.core.errors import Failure, Refusal

Status = Literal["ok", "warning", "problem"]


@dataclass(frozen=True)
class Finding:
    status: Status
    """A problem will stop `pulumi up`. A warning may, or costs money."""
    seen: str
    fix: str = ""


def ok(seen: str) -> Finding:
    return Finding("ok", seen)


def warning(seen: str, fix: str) -> Finding:
    return Finding("warning", seen, fix)


def problem(seen: str, fix: str) -> Finding:
    return Finding("problem", seen, fix)


def unless_it_fails(check: Iterator[Finding], subject: str, fix: str) -> Iterator[Finding]:
    """Turns the error of a check that cannot run into a warning, so that the other checks still run."""
    try:
        yield from check
    except (Failure, Refusal) as error:
        yield warning(f"Not checked: {subject}. {error}", fix)
