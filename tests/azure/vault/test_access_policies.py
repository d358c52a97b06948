"""A principal's one access policy is worked out from all the grants that the program makes."""

import asyncio

import pulumi
import pytest

from keylatch import azure
from keylatch.azure.vault import access_policies
from keylatch.azure.vault.stack_vaults import StackVaults
from keylatch.environment import deploy as deploy_environment
from keylatch.testing import deploy
from tests.support.mocked_vault import ALICE, OBJECTS, deploy_vault, make_group
from tests.support.stack_files import PLACES

WRAP_AND_READ = {"keys": ["get", "unwrapKey", "wrapKey"], "secrets": ["get"]}


def permissions(stack):
    return stack.resource(kind="AccessPolicy").inputs["policy"]["permissions"]


def make_vault():
    return azure.KeyVault("app", resource_group=make_group(), authorization="accessPolicies", **OBJECTS)


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr(StackVaults, "pause_seconds", 0)
    monkeypatch.setattr(StackVaults, "longest_pause_seconds", 0)


@pytest.mark.parametrize("preview", [False, True])
def test_a_later_grant_widens_and_protects_the_policy(preview):
    def use(vault, _):
        vault.secret("db").grant_read(ALICE)
        azure.ExistingVault("other", vault="other")  # A look-up runs the event loop.
        vault.key("disks").grant_wrap(ALICE, protect=True)

    stack = deploy_vault(use, authorization="accessPolicies", preview=preview)
    assert permissions(stack) == WRAP_AND_READ
    assert stack.resource(kind="AccessPolicy").protect
    assert len(stack.resource("*/gate", "AccessPolicyGate").inputs["permissions"]) == 4


def test_python_adds_to_a_policy_of_the_stack_file():
    def program():
        env = deploy_environment()
        env.vaults["app"].key("data").grant_wrap(env.identities["web"])

    vault = {"authorization": "accessPolicies", "keys": {"data": {}}, "secrets": {"db": {"generate": {}}}}
    file = PLACES | {"vaults": {"app": vault}, "identities": {"web": {"reads": ["app/db"]}}}
    assert permissions(deploy(file, program=program, after=deploy(file))) == WRAP_AND_READ


def test_a_program_that_fails_writes_no_policy(monkeypatch):
    written = []
    monkeypatch.setattr(access_policies.PolicyGrants, "_write", lambda *given: written.append(given))

    def program():
        make_vault().secret("db").grant_read(ALICE)
        raise pulumi.RunError("before the remaining grants")

    with pytest.raises(pulumi.RunError, match="before the remaining grants"):
        deploy(program)
    assert written == []


def waiting_program(then=lambda vault: None):
    async def program():
        vault = make_vault()
        await vault.secret("db").grant_read(ALICE).id.future()
        then(vault)

    return program


def wrap(vault):
    vault.key("disks").grant_wrap(ALICE)


def test_a_program_that_waits_for_its_policy_does_not_hang(short_pauses):
    stack = deploy(waiting_program(lambda vault: vault.secret("api").grant_read(ALICE)))
    assert permissions(deploy(waiting_program(), after=stack)) == {"secrets": ["get"]}


def test_a_grant_that_comes_after_the_policy_is_refused(short_pauses):
    with pytest.raises(pulumi.RunError, match="has been written already"):
        deploy(waiting_program(wrap))


def test_permissions_are_taken_away_only_once_the_whole_program_is_known(short_pauses, monkeypatch):
    async def pauses_between_grants():
        vault = make_vault()
        vault.secret("db").grant_read(ALICE)
        await asyncio.sleep(0.6)
        wrap(vault)

    def whole():
        vault = make_vault()
        vault.secret("db").grant_read(ALICE)
        wrap(vault)

    first = deploy(whole)
    with pytest.raises(pulumi.RunError, match=r"takes permissions .* Leave out the part that waits"):
        deploy(waiting_program(), after=first)
    monkeypatch.setattr(StackVaults, "longest_pause_seconds", 300)
    assert permissions(deploy(pauses_between_grants, after=first)) == WRAP_AND_READ


def test_a_program_that_waits_for_a_vault_that_switches_is_refused(short_pauses):
    first = deploy(lambda: azure.KeyVault("app", resource_group=make_group(), **OBJECTS))

    async def program():
        await asyncio.wait_for(asyncio.shield(make_vault().vault.id.future()), 30)

    with pytest.raises(pulumi.RunError, match=r"keeps its `authorization`, .* Leave out the part that waits"):
        deploy(program, after=first)
