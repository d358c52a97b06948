"""What holds keys or data, and the paths by which `keylatch:allowDelete` consents to deleting it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from keylatch.core import names
from keylatch.core.engine_formats import config_value
from keylatch.core.errors import Refusal
from keylatch.core.facts import feature_facts

ALLOW_DELETE = "keylatch:allowDelete"


@dataclass(frozen=True)
class Holder:
    noun: str
    component: str
    """The type of the component that stands for an entry of `section`."""
    section: str
    part: str
    """The key of that entry that lists it. Empty for the entry itself."""
    can_be_renamed: bool


@cache
def holders() -> dict[str, Holder]:
    """By resource type."""
    return {
        each.token: Holder(each.noun, facts.component, facts.section, each.consent_key, each.can_be_renamed)
        for facts in feature_facts()
        for each in facts.types
        if each.consent_key is not None
    }


def consented_paths(text: str | None) -> list[str]:
    """From the setting as the engine hands it over."""
    paths = config_value(text or "[]")
    if not (isinstance(paths, list) and all(isinstance(each, str) for each in paths)):
        raise Refusal(f"{names.shown(text)} is not a list of paths. Write it like [kmsKeys/orders].")
    for path in paths:
        sections = list(dict.fromkeys(holder.section for holder in holders().values()))
        if (section := path.partition("/")[0]) not in sections:
            raise Refusal(
                f"{names.shown(path)} does not start with a section that holds keys or data. "
                f"{names.choices(section, sections)}"
            )
    return [path.rstrip("/") for path in paths]


def covers(consent: str, path: str) -> bool:
    return f"{path}/".startswith(f"{consent}/")


def consent_line(paths: Iterable[str]) -> str:
    """A name from Python may contain characters that YAML would read as syntax."""
    plain = (each if all(map(names.ENTRY.allows, each.split("/"))) else json.dumps(each) for each in paths)
    return f"{ALLOW_DELETE}: [{', '.join(plain)}]"


def lingering_consent(consent: str) -> str:
    return (
        f"{names.shown(consent)} is still declared, so a later edit could delete it, or anything under it, "
        "without being refused. Remove it from this list."
    )
