"""How the Pulumi engine converts an unquoted value.

It reads YAML with gopkg.in/yaml.v3, whose rules (resolve.go) are neither YAML 1.1's nor 1.2's: `yes` is
text, `012` is octal, and a time reaches the program as Go prints it. A time in Pulumi.yaml goes through
Go's JSON instead, which writes RFC 3339.
"""

import math
import re
from datetime import datetime

from keylatch.core.errors import Refusal

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
}
_INFINITY_OR_NAN = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_WHOLE = {
    8: re.compile(r"[-+]?0[oO]?[0-7]{1,99}"),
    10: re.compile(r"[-+]?(0|[1-9][0-9]{0,19})"),
    16: re.compile(r"[-+]?0[xX][0-9a-fA-F]{1,99}"),
    2: re.compile(r"[-+]?0[bB][01]{1,99}"),
}
_FRACTION = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_TIME = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)"
    r"(?:(?P<separator>[Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,](?P<fraction>\d+))?(?P<zone>Z|[-+]\d\d:\d\d)?)?",
    re.ASCII,
)


def resolve(typed: str, *, in_project_file: bool = False) -> Scalar:
    if typed in _WORDS:
        return _WORDS[typed]
    if _INFINITY_OR_NAN.fullmatch(typed):
        raise Refusal(f"Pulumi cannot pass {typed} on. Quote it, or write a number.")
    if typed[0] not in "0123456789+-.":
        return typed
    number = _number(typed.replace("_", ""))
    return number if number is not None else _go_time(typed, as_json=in_project_file) or typed


def coercion_warning(typed: str, received: Scalar) -> str | None:
    """Warns of a conversion that is probably unintended, and that the program cannot detect."""
    if isinstance(received, str):
        time = _TIME.fullmatch(typed)
        if received != typed and time and time["separator"] and not time["zone"]:
            return "This time has no zone, so Pulumi reads it as UTC. Write it like 2027-06-30T23:20:50Z."
    elif re.fullmatch(r"[-+]?0[0-9]+", typed) and received != float(typed):
        return "Pulumi reads a number with a leading zero as octal. Quote it, or remove the zero."
    return None


def _number(digits: str) -> int | float | None:
    for base, pattern in _WHOLE.items():
        if pattern.fullmatch(digits) and -(2**63) <= (whole := int(digits, base)) < 2**64:
            return whole
    if not _FRACTION.fullmatch(digits) or math.isinf(number := float(digits)):
        return None
    # Go's JSON has no ".0".
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def _go_time(typed: str, *, as_json: bool) -> str | None:
    time = _TIME.fullmatch(typed)
    # After a T the zone is required, and after a space it is not understood.
    if not time or (time["separator"] in ("T", "t")) != bool(time["zone"]):
        return None
    year, month, day, hour, minute, second = (int(part or 0) for part in time.group(1, 2, 3, 5, 6, 7))
    try:
        clock = datetime(year, month, day, hour, minute, second).isoformat(" ")  # noqa: DTZ001
    except ValueError:
        return None
    fraction = f".{(time['fraction'] or '')[:9]}".rstrip("0").rstrip(".")
    offset = (time["zone"] or "Z").replace(":", "")
    is_utc = offset in ("Z", "+0000", "-0000")
    if as_json:
        return f"{clock.replace(' ', 'T')}{fraction}{'Z' if is_utc else time['zone']}"
    return f"{clock}{fraction} " + ("+0000 UTC" if is_utc else f"{offset} {offset}")
