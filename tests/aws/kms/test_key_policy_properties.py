"""Seeded properties of the normaliser, judged by an evaluator that shares no code with it."""

import contextlib
import itertools
import json
from fnmatch import fnmatchcase

from hypothesis import given, settings
from hypothesis import strategies as st

from keylatch.aws.kms.key_policy import AwsScope, normalise, read_policy
from keylatch.core.errors import Refusal
from tests.support.key_policies import ACCOUNT, APP, ROOT, SSO, policy, statement
from tests.support.messy_policies import ACTIONS, messy_policies

HOME = AwsScope.in_region("us-east-1", ACCOUNT)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=120)


def stored(document):
    return normalise(read_policy(json.dumps(document)), HOME, bypass_lockout=True)


def each(value):
    return value if isinstance(value, list) else [value]


def applies(part, caller, action, context):
    named = [name for names in part["Principal"].values() for name in each(names)]
    account = caller.split(":")[4] if ":" in caller else None
    patterns = each(part.get("Action") or part["NotAction"])
    return (
        any(name in (caller, account, f"arn:aws:iam::{account}:root") for name in named)
        and any(fnmatchcase(action.lower(), pattern.lower()) for pattern in patterns) == ("Action" in part)
        and all(
            context[key] in [json.dumps(value).strip('"') for value in each(values)]
            for tests in part.get("Condition", {}).values()
            for key, values in tests.items()
        )
    )


def decisions(document):
    callers = [APP, SSO, ROOT, "arn:aws:iam::444455556666:role/guest", "ses.amazonaws.com"]
    contexts = [
        {"kms:GrantIsForAWSResource": flag, "kms:ScheduleKeyDeletionPendingWindowInDays": days}
        for flag in ("true", "false")
        for days in ("7", "30")
    ]
    return [
        {part["Effect"] for part in each(document["Statement"]) if applies(part, *request)}
        for request in itertools.product(callers, ACTIONS, contexts)
    ]


@seeded
@given(messy_policies)
def test_normalising_twice_changes_nothing(document):
    once = stored(document)
    twice = stored(once.document)
    assert (twice.text, twice.changes) == (once.text, ())


@seeded
@given(messy_policies)
def test_every_request_is_decided_as_before(document):
    assert decisions(stored(document).document) == decisions(document)


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4) | st.sampled_from(["*", APP, "a:b"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["AWS", "Service", "Bool", "a:b", ""]), inner, max_size=2)
    ),
    max_leaves=4,
)
elements = st.sampled_from(["Sid", "Effect", "Principal", "NotPrincipal", "Action", "Resource", "Condition"])


@settings(seeded, max_examples=400)
@given(st.dictionaries(elements, anything, min_size=1, max_size=2), st.sampled_from([HOME, AwsScope()]))
def test_any_json_is_refused_or_stored_and_nothing_else(damage, home):
    with contextlib.suppress(Refusal):
        once = normalise(read_policy(json.dumps(policy(statement() | damage))), home)
        assert normalise(read_policy(once.text), home).text == once.text


@seeded
@given(messy_policies, st.floats(0, 1), st.integers(0, 12), st.binary(max_size=6))
def test_a_damaged_file_is_refused_or_stored_and_nothing_else(document, where, dropped, added):
    saved = json.dumps(document).encode()
    at = int(where * len(saved))
    with contextlib.suppress(Refusal):
        normalise(read_policy(saved[:at] + added + saved[at + dropped :]), HOME)
