import pytest

from keylatch.aws.kms.wire import KMS_GRANT_PREFLIGHT, GrantPreflightInputs
from keylatch.core.errors import Refusal
from keylatch.provider.values import UNKNOWN, Change
from tests.support.key_policies import APP

OBSTACLES = pytest.mark.parametrize(
    ("obstacle", "cause"),
    [
        ({"enabled": False}, "the grant app while the key is disabled"),
        ({"valid_to": "2020-01-01T00:00:00Z"}, "the grant app while the material is expired"),
        ({"managers_lack": ["kms:CreateGrant"]}, "the grant app takes kms:CreateGrant"),
    ],
)


def inputs(grantee=APP, **given):
    return GrantPreflightInputs(**{"label": "app", "terms": {"grantee": grantee}, "enabled": True} | given)


@pytest.fixture
def preflight(aws, handler_for):
    return handler_for(aws, KMS_GRANT_PREFLIGHT)


@OBSTACLES
def test_a_new_or_edited_grant_that_kms_would_not_make_is_refused(preflight, obstacle, cause):
    made, edited = inputs(), inputs(f"{APP}-2", **obstacle)
    for attempt in (
        lambda: preflight.preview(Change({}, inputs(UNKNOWN, **obstacle).to_wire()), None),
        lambda: preflight.preview(Change(made.to_wire(), edited.to_wire()), None),
        lambda: preflight.create(edited),
        lambda: preflight.update(edited, made, preflight.create(made)),
    ):
        with pytest.raises(Refusal, match=cause):
            attempt()


@OBSTACLES
def test_a_grant_that_exists_may_stay(preflight, obstacle, cause):
    made = inputs()
    for grantee in (APP, UNKNOWN):
        assert preflight.preview(Change(made.to_wire(), inputs(grantee, **obstacle).to_wire()), None) == {}
    assert preflight.update(inputs(**obstacle), made, preflight.create(made)).holds


def test_a_policy_that_is_yet_unknown_refuses_no_grant(preflight):
    assert preflight.preview(Change({}, inputs().to_wire() | {"managersLack": UNKNOWN}), None) == {}
