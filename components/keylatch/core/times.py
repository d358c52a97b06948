"""Times and durations as people type them, and as the Pulumi engine passes them on."""

import re
from datetime import UTC, datetime

from keylatch.core.errors import Refusal

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_SPAN = r"([0-9]{1,9}(?:\.[0-9]+)?|\.[0-9]+)(ms|s|m|h)"
DURATION = f"(?:{_SPAN})+"

# An unquoted time arrives as Go prints it, with the zone twice: `2027-06-30 23:20:50.52 +0530 IST`.
_TIME = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d)"
    r"(?:[T ](?P<clock>\d\d:\d\d(?::\d\d)?)(?:[.,]\d+)?"
    r" ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?[0-5]\d)?)?(?:(?<=[+-]\d{4}) (?:[A-Z]{2,6}|[+-]\d{2,4}))?)?",
    re.ASCII | re.IGNORECASE,
)
_EXAMPLE = "2027-06-30T23:20:50Z"


def parse_duration(text: str) -> float:
    """In seconds."""
    if not re.fullmatch(DURATION, text):
        raise Refusal(f"{text!r} is not a valid duration. Write a number and a unit: 500ms, 30s, 15m or 1h.")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_SPAN, text))


def parse_time(text: str) -> datetime:
    """In UTC and whole seconds, which is all that Key Vault and KMS keep. A date alone is midnight UTC."""
    typed = _TIME.fullmatch(text.strip())
    if not typed:
        ambiguous = re.match(r"\s*\d\d?[/.-]\d\d?[/.-]\d\d", text)
        cause = "has two readings: day and month are ambiguous" if ambiguous else "is not a valid time"
        raise Refusal(f"{text!r} {cause}. Write it like {_EXAMPLE}.")
    if typed["clock"] and not typed["zone"]:
        raise Refusal(f"{text!r} has no time zone. End it with Z for UTC, or with an offset like -05:00.")
    zone = typed["zone"] or "Z"
    offset = "Z" if zone.isalpha() else zone
    try:
        return datetime.fromisoformat(f"{typed['date']}T{typed['clock'] or '00:00'}{offset}").astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise Refusal(f"{text!r} is not a valid time: {error}. Write it like {_EXAMPLE}.") from None


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
