"""The stack's keys and vaults that can still be recovered, and the tag by which they are known."""

import json

import pytest

from keylatch.aws.kms.rules import DEFAULT_DESCRIPTION, recovery_command
from keylatch.cli.doctor import state
from tests.support.clients import Clients
from tests.support.commands import keylatch
from tests.support.engine import write_project
from tests.support.estate import add_vault
from tests.support.postgres import with_server

URN = "urn:pulumi:dev::platform::"
ROOT = {
    "urn": f"{URN}pulumi:pulumi:Stack::it",
    "type": "pulumi:pulumi:Stack",
    "created": "2020-01-01T00:00:00Z",
}
AFTER_A_DESTROY = ROOT | {"created": "2999-01-01T00:00:00Z"}


def history(stack="platform/dev", **deleted):
    deletion = {"kind": "", "type": "", "id": "", "until": "2999-01-01T00:00:00Z", **deleted}
    outputs = {"stack": stack, "deletions": [deletion] if deleted else []}
    return {
        "urn": f"{URN}keylatch:index:History::history",
        "type": "keylatch:index:History",
        "outputs": outputs,
    }


@pytest.fixture
def sandbox(make_sandbox):
    return make_sandbox()


@pytest.fixture
def doctor(sandbox, tmp_path, monkeypatch):
    """The statuses of the findings that hold `text`."""
    folders = (tmp_path / str(number) for number in range(100))
    monkeypatch.setattr(state, "engine_for", lambda *_: None)

    def examine(text, config, *resources):
        monkeypatch.setattr(state, "deployment_in", lambda _: {"resources": [*resources]})
        folder = write_project(next(folders), config=config)
        findings = json.loads(keylatch(sandbox, "doctor", "-s", "dev", "--json", cwd=folder).stdout)
        return [each["status"] for each in findings if text in each["seen"] + each["fix"]]

    return examine


def test_a_key_that_is_pending_deletion_is_a_problem_if_its_name_is_back(doctor, sandbox):
    kms, tags = Clients(sandbox).aws("kms"), [{"TagKey": "keylatch-stack", "TagValue": "platform/dev"}]
    arn = kms.create_key(Description=DEFAULT_DESCRIPTION, Tags=tags)["KeyMetadata"]["Arn"]
    kms.schedule_key_deletion(KeyId=arn)
    recorded = history(address=arn, names=["orders", "alias/shop"])
    older = {
        "urn": f"{URN}keylatch:aws:KmsKey::orders",
        "type": "keylatch:aws:KmsKey",
        "created": ROOT["created"],
    }

    def statuses(keys, *resources):
        return doctor(recovery_command(arn), {"platform:kmsKeys": keys}, *resources)

    assert statuses({"orders": {}}, ROOT, recorded) == ["problem"]
    assert statuses({"other": {"aliases": ["shop"]}}, ROOT, recorded) == ["problem"]
    assert statuses({"other": {}}, ROOT, recorded) == ["warning"]
    assert statuses({"orders": {}}, ROOT) == ["problem"]
    assert statuses({"orders": {}}, ROOT, older) == ["warning"]
    assert statuses({"orders": {}}, AFTER_A_DESTROY) == ["warning"]
    assert statuses({"orders": {}}, ROOT, history("platform/first")) == []


def test_a_soft_deleted_vault_is_a_problem_if_its_entry_is_back(doctor, sandbox):
    vault_id = add_vault(sandbox, "app0123abcd", tags={"keylatch-stack": "platform/dev"})
    sandbox.azure.arm("DELETE", vault_id)

    def statuses(entry, *resources):
        return doctor("az keyvault recover --name app0123abcd", {"platform:vaults": {entry: {}}}, *resources)

    assert statuses("app", ROOT) == ["problem"]
    assert statuses("shop", ROOT, history(address=vault_id, names=["app", "shop"])) == ["problem"]
    assert statuses("shop", ROOT) == ["warning"]
    assert statuses("app", AFTER_A_DESTROY) == ["warning"]


def test_a_renamed_stack_finds_its_leftovers_by_its_first_name(doctor, sandbox):
    stray = add_vault(sandbox, "stray", tags={"keylatch-stack": "platform/first"})
    config = {"platform:vaults": {"app": {}}}
    assert doctor(stray, config, ROOT) == []
    assert doctor(stray, config, ROOT, history("platform/first")) == ["warning"]


def test_a_renamed_database_is_not_held_to_the_region_s_offer_for_new_ones(doctor):
    config = with_server() | {"azure-native:location": "South Central US"}
    token, renamed = "azure-native:dbforpostgresql:Server", history()
    server = {"urn": f"{URN}{token}::first", "type": token, "id": "its id"}
    entry = {"kind": "keylatch:azure:Postgres", "prefix": "", "name": "first", "entry": "main"}
    renamed["outputs"]["entries"] = [entry | {"names": ["first", "main"]}]

    assert doctor("PostgreSQL servers", config, history(), server) == ["problem"]
    assert doctor("PostgreSQL servers", config, renamed, server) == []
