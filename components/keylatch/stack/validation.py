"""Reads the sections into a Stack, and says in plain words what does not fit.

A part with a mistake is set aside and the rest is read again, so the cross-checks always get a Stack and
one run reports mistakes of both kinds.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from keylatch.core import names
from keylatch.core.explanations import explain, path_of
from keylatch.core.findings import Finding, KeyPath
from keylatch.core.spec import FROM_THE_FILE, walk
from keylatch.core.validation import Report
from keylatch.core.value_types import keys_at, types_at
from keylatch.stack.model import Stack, stack_model


def validate(sections: dict[str, Any], report: Report) -> Stack:
    """Removes the parts that have mistakes from `sections`."""
    _refuse_booleans_as_numbers(sections)
    while True:
        try:
            return stack_model().model_validate(sections, by_name=False, context=FROM_THE_FILE)
        except ValidationError as invalid:
            errors: dict[KeyPath, ErrorDetails] = {}
            for error in invalid.errors(include_url=False):
                errors.setdefault(path_of(error, sections), error)
            _set_aside(errors, sections, report)


def _refuse_booleans_as_numbers(sections: dict[str, Any]) -> None:
    """pydantic reads true as 1. Turned into text, it is refused where a number belongs."""
    for path, value in list(walk(sections, ())):
        if isinstance(value, bool):
            types = types_at(stack_model(), path)
            if (int in types or float in types) and bool not in types:
                _holder(sections, path)[path[-1]] = str(value).lower()


def _holder(sections: dict[str, Any], path: KeyPath) -> Any:
    holder: Any = sections
    for part in path[:-1]:
        holder = holder[part]
    return holder


def _set_aside(errors: Mapping[KeyPath, ErrorDetails], sections: dict[str, Any], report: Report) -> None:
    for path, error in errors.items():
        if error["type"] == "extra_forbidden" and (
            meant := names.nearest(str(path[-1]), keys_at(stack_model(), path[:-1]))
        ):
            # What the misspelt key was meant to say is unknown too.
            report.set_aside.add((*path[:-1], meant))
    removed = set()
    for path, error in errors.items():
        is_consequence = report.set_aside.has_any_within(path)
        if not is_consequence:
            report.mistakes.append(Finding(path, explain(error, stack_model(), path)))
        removed.add(path[:-1] if error["type"] == "missing" else path)
    take_out(removed, sections, report)


def take_out(paths: Iterable[KeyPath], sections: dict[str, Any], report: Report) -> None:
    # Taking an item out of a list would shift the paths of the others, so the list goes whole.
    removed = {path[:-1] if isinstance(path[-1], int) else path for path in paths}
    for path in sorted(removed, key=len, reverse=True):
        del _holder(sections, path)[path[-1]]
        report.set_aside.add(path)
