"""Who may do what, before and after, and the difference in words."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from keylatch.cli.summary.markdown import code, series


@dataclass(frozen=True, order=True)
class Access:
    """Reads as `who may action what terms`. All but `pattern` are Markdown."""

    what: str
    who: str
    action: str
    terms: str = ""
    denied: bool = False
    pattern: str = field(default="", compare=False)
    """An IAM action in lower case, whose wildcards may cover other actions."""

    @classmethod
    def to_call(cls, action: str, what: str, who: str, terms: str = "", *, denied: bool = False) -> "Access":
        pattern = re.sub(r"\*+", "*", action.lower())
        shown = "any action" if pattern in ("*", "kms:*") else code(re.sub(r"(?i)^kms:", "", action))
        return cls(f"on {what}", who, shown, terms, denied, "kms:*" if pattern == "*" else pattern)


@dataclass(frozen=True)
class Difference:
    lost: list[str]
    gained: list[str]

    @classmethod
    def between(cls, before: Iterable[Access], after: Iterable[Access]) -> "Difference":
        old, new = set(before), set(after)
        removed, added = _not_covered(old, new), _not_covered(new, old)
        return cls(
            lost=_sentences(removed, "may no longer") + _sentences(added, "may not", denied=True),
            gained=_sentences(added, "may") + _sentences(removed, "is no longer forbidden to", denied=True),
        )

    @property
    def lines(self) -> list[str]:
        return [*(f"**Lost:** {it}" for it in self.lost), *(f"**Gained:** {it}" for it in self.gained)]


def _not_covered(these: set[Access], those: set[Access]) -> list[Access]:
    """Leaves out what `those` cover too, by a wildcard or with no condition."""
    patterns: defaultdict[tuple[str, str, bool, str], list[str]] = defaultdict(list)
    for other in those:
        if other.pattern:
            patterns[other.what, other.who, other.denied, other.terms].append(other.pattern)
    return [
        access
        for access in sorted(these - those, key=lambda each: (each.what, each.who, each.pattern, each))
        if not any(
            fnmatchcase(access.pattern, pattern.replace("[", "[[]"))
            for terms in {access.terms, ""}
            for pattern in patterns[access.what, access.who, access.denied, terms]
        )
    ]


def _sentences(accesses: Iterable[Access], may: str, *, denied: bool = False) -> list[str]:
    actions: defaultdict[Access, list[str]] = defaultdict(list)
    for access in accesses:
        if access.denied == denied:
            verb = "call" if access.pattern else ""
            actions[replace(access, action=verb)].append(access.action)
    return [
        " ".join(filter(None, (rest.who, may, rest.action, series(named), rest.what, rest.terms)))
        for rest, named in actions.items()
    ]
