"""Messages are written once, in the stack file's spelling. This respells them for a Python program."""

import json
import re
import sys
from collections.abc import Iterable, Mapping

from keylatch.core.errors import Refusal
from keylatch.core.findings import Finding, dotted

_arguments: dict[str, str] = {}
_SETTING = re.compile(r"`([a-z][\w.]*)(?:: ([^`]+))?`")


def learn_spellings(arguments: Mapping[str, str]) -> None:
    """By key of the file. A spec that spells one differently wins over those that merely have the key."""
    for key, argument in arguments.items():
        if key not in _arguments or argument.replace("_", "") != key.lower():
            _arguments[key] = argument


def argument_for(key: str) -> str:
    return _arguments.get(key) or ".".join(_arguments.get(part, part) for part in key.split("."))


def in_python(message: str) -> str:
    """`allowReplace: true` becomes `allow_replace=True`. Code that names no setting stays as it is."""

    def respelt(found: re.Match[str]) -> str:
        key, value = found[1], found[2]
        if key not in _arguments and key.partition(".")[0] not in _arguments:
            return found[0]
        return f"`{argument_for(key)}`" if value is None else f"`{argument_for(key)}={_literal(value)}`"

    return _SETTING.sub(respelt, message)


def _literal(value: str) -> str:
    if value in ("true", "false"):
        return value.capitalize()
    return value if re.match(r"""[\[{"']|[\d.]+$""", value) else json.dumps(value)


def refused_arguments(subject: str, mistakes: Iterable[Finding]) -> Exception:
    """In a program that is a `pulumi.RunError`, which the engine prints without a traceback."""
    lines = sorted(
        {f"{dotted(each.path)}: {in_python(each.message)}".removeprefix(": ") for each in mistakes}
    )
    listed = f": {lines[0]}" if len(lines) == 1 else f" has {len(lines)} mistakes:\n  " + "\n  ".join(lines)
    kind: type[Exception] = getattr(sys.modules.get("pulumi"), "RunError", Refusal)
    return kind(subject + listed)
