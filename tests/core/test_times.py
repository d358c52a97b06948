"""Times and durations: a result or a refusal, whatever is typed."""

import contextlib
from datetime import UTC, datetime, timedelta, timezone

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from keylatch.core.errors import Refusal
from keylatch.core.times import format_time, parse_duration, parse_time

seeded = settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
ZONES = st.integers(-1439, 1439).map(lambda minutes: timezone(timedelta(minutes=minutes)))
MOMENTS = st.datetimes(datetime(1971, 1, 1), datetime(9998, 1, 1), timezones=ZONES)  # noqa: DTZ001
NEARLY_TIMES = st.from_regex(
    r"\d{4}-[01]\d-[0-3]\d([Tt ][0-2]\d:[0-6]\d(:[0-6]\d)?([.,]\d*)? ?(z|Z|UTC|[+-]\d\d:?\d{0,2})?)?",
    fullmatch=True,
    alphabet="0123456789-+:., TtZzUC",
)


@seeded
@given(MOMENTS, st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f%z", "%Y-%m-%d %H:%M:%S.%f %z %z", None]))
def test_each_way_to_write_a_moment_gives_that_moment(moment, pattern):
    typed = moment.strftime(pattern) if pattern else f" {moment.isoformat()}\r\n"
    assert parse_time(typed) == moment.astimezone(UTC).replace(microsecond=0)


@seeded
@given(NEARLY_TIMES | st.text())
@example("0001-01-01T00:00+01")
@example("0999-01-01")
@example("9999-12-31T23:59-01")
def test_any_text_is_refused_or_is_a_time_that_can_be_sent(text):
    try:
        moment = parse_time(text)
    except Refusal:
        return
    assert parse_time(format_time(moment)) == moment


@seeded
@given(st.text("0123456789.msh -e") | st.text())
def test_any_text_is_refused_or_is_a_finite_duration(text):
    with contextlib.suppress(Refusal):
        assert 0 <= parse_duration(text) < float("inf")


def test_a_duration_is_read_as_go_reads_it():
    assert [parse_duration(text) for text in ("900000ms", ".25h", "14m60s")] == [900] * 3
