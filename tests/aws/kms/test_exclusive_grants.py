import pytest
from botocore.exceptions import ClientError

from keylatch.aws.kms.wire import KMS_EXCLUSIVE_GRANTS, ExclusiveGrantsInputs
from keylatch.core.errors import Failure
from keylatch.core.wire import State
from keylatch.provider.values import UNKNOWN, Change
from tests.support.aws_calls import new_key
from tests.support.key_policies import APP, ROOT


@pytest.fixture
def key(kms):
    return new_key(kms)


@pytest.fixture
def grant(kms, key):
    def make(**more):
        return kms.create_grant(KeyId=key, GranteePrincipal=APP, Operations=["Decrypt"], **more)["GrantId"]

    return make


@pytest.fixture
def exclusive(aws, handler_for):
    return handler_for(aws, KMS_EXCLUSIVE_GRANTS)


def inputs(key, **ids_by_name):
    return ExclusiveGrantsInputs(
        key_arn=key, declared=[{"name": name, "id": id_} for name, id_ in ids_by_name.items()]
    )


def left(kms, key):
    return {grant["GrantId"] for grant in kms.list_grants(KeyId=key, Limit=100)["Grants"]}


def test_a_foreign_grant_is_named_by_preview_and_refresh_and_revoked_by_up(
    kms, key, grant, exclusive, warned
):
    declared, later, doubtful = grant(), grant(Name="orders/grants/late"), grant(RetiringPrincipal=ROOT)
    foreign, given = grant(), inputs(key, app=declared)
    named = f"Decrypt for {APP} (grant {foreign})"

    with_a_new_one = given.to_wire()
    with_a_new_one["declared"].append({"id": UNKNOWN, "name": "new"})
    exclusive.preview(Change({}, with_a_new_one), None)
    assert warned[0] == f"`up` will remove access that this stack does not declare: {named}."
    assert doubtful in warned[1]
    assert exclusive.drift(given, State()) == f"The stack does not grant {named}"
    assert foreign in left(kms, key)

    exclusive.create(given)
    assert f"Revoked {named}." in warned
    assert left(kms, key) == {declared, later, doubtful}
    assert exclusive.drift(given, State()) is None


def test_a_replaced_grant_is_left_to_the_engine_and_a_copy_of_it_is_not(kms, key, grant, exclusive):
    old, new = grant(), grant()
    grant(Name="orders/grants/old")
    exclusive.update(inputs(key, new=new), inputs(key, **{"orders/grants/old": old}), State())
    assert left(kms, key) == {old, new}


def test_every_page_is_read_before_anything_is_revoked(kms, key, grant, aws, handler_for, monkeypatch):
    first = grant()
    kept = {grant(Name=f"orders/grants/{number}") for number in range(50)}
    last = grant()

    def fail_on_page_two(params, **_):
        if "Marker" in params:
            raise ClientError({"Error": {"Code": "InvalidMarkerException", "Message": "No"}}, "ListGrants")

    failing = handler_for(aws, KMS_EXCLUSIVE_GRANTS)
    client = aws.client("kms")
    client.meta.events.register("provide-client-params.kms.ListGrants", fail_on_page_two)
    monkeypatch.setattr(failing.aws, "kms", lambda _: client)
    with pytest.raises(Failure, match="InvalidMarkerException"):
        failing.create(inputs(key))
    assert left(kms, key) == {first, *kept, last}

    handler_for(aws, KMS_EXCLUSIVE_GRANTS).create(inputs(key))
    assert left(kms, key) == kept


def test_a_preview_says_so_if_it_cannot_list_and_asks_nothing_about_a_new_key(key, aws, handler_for, warned):
    exclusive = handler_for(aws, KMS_EXCLUSIVE_GRANTS, timeout=0)
    exclusive.preview(Change({}, {"keyArn": UNKNOWN, "declared": []}), None)
    assert warned == []
    exclusive.preview(Change({}, inputs(f"{key[:-12]}{'0' * 12}").to_wire()), None)
    assert "cannot be shown" in warned[0]
