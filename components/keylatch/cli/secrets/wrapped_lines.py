"""Values that were wrapped over several lines, which a parser would cut or join silently."""

import re
from dataclasses import dataclass, field

_BASE64_END = re.compile(r"[A-Za-z0-9+/_-]{20}\Z")
_FOLDED_BASE64 = re.compile(r"(?:[A-Za-z0-9+/_-]{20}|-----)[ \t]*(?:\r\n?|\n)[ \t]*[A-Za-z0-9+/=_-]")
_WORDS = re.compile(r"[A-Z0-9]{0,19}([_.-]+[A-Z0-9]{1,19})*|[a-z0-9]{0,19}([_.-]+[a-z0-9]{1,19})*")
# Mail, PEM and `base64` wrap at 64 columns or more.
_LONG_LINE = 60


@dataclass(frozen=True)
class EnvLine:
    key: str = field(repr=False)
    value: str = field(repr=False)
    is_quoted: bool
    indent: int


def may_be_part_of_a_value(line: EnvLine, before: EnvLine | None) -> bool:
    """Whether NAME=VALUE could be the rest of a wrapped value that has an = in it, as base64 ends with."""
    if line.is_quoted:
        return False
    ends_base64 = line.value[:1] in ("", ";", "&", ",")
    if line.value.startswith("=") or (ends_base64 and not _WORDS.fullmatch(line.key)):
        return True
    if before is None or before.is_quoted:
        return False
    if before.value.endswith("\\") or (ends_base64 and _BASE64_END.search(before.value[-20:])):
        return True
    if line.key.isupper():
        return False
    is_open_list = "=" in before.value and before.value.endswith((";", "&", ","))
    is_long = len(before.key) + len(before.value) >= _LONG_LINE
    changes_style = before.key.isupper() and "__" not in line.key
    return (
        is_open_list
        or before.value.endswith("?")
        or line.indent > before.indent
        or (is_long and changes_style)
    )


def is_folded_base64(typed: str) -> bool:
    """For a YAML value that is not a `|` block, in which each single line end becomes a space."""
    return _FOLDED_BASE64.search(typed) is not None
