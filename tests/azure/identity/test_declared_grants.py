"""An identity's outputs wait for the grants that it declares."""

import pulumi
import pytest

from keylatch import azure
from keylatch.environment import deploy as deploy_environment
from keylatch.testing import UNKNOWN, deploy
from tests.support.mocked_vault import consume, make_group
from tests.support.stack_files import PLACES

OUTPUTS = ("id", "principal_id", "client_id")
THEIR_SECRET = "https://shared.vault.azure.net/secrets/token"
both_models = pytest.mark.parametrize("authorization", ["rbac", "accessPolicies"])


def consume_outputs(identity):
    for output in OUTPUTS:
        consume(getattr(identity, output), output)


def assert_outputs_wait(stack, count):
    gates = [each for each in stack.resources(name="*/web/*") if each.kind.endswith("Gate")]
    assert len(gates) == count
    for output in OUTPUTS:
        stack.resource(output).assert_waits_for(*gates)


def from_the_file(sections, **options):
    def program():
        consume_outputs(deploy_environment().identities["web"])

    return deploy(PLACES | sections, program=program, **options)


@both_models
def test_in_the_file_also_where_it_operates_the_vault(authorization):
    vault = {
        "authorization": authorization,
        "operators": ["web"],
        "keys": {"disks": {}},
        "secrets": {"db": {"generate": {}}},
    }
    identities = {"web": {"reads": ["app/db"], "wraps": ["app/disks"]}, "other": {"reads": ["app/db"]}}
    sections = {"vaults": {"app": vault}, "identities": identities}
    stack = from_the_file(sections)

    gates = [
        stack.resource(f"*/web/*{purpose}")
        for purpose in ("may-wrap", "may-read" if authorization == "rbac" else "gate")
    ]
    for output in OUTPUTS:
        stack.resource(output).assert_waits_for(*gates)
        stack.resource(output).assert_does_not_wait_for(*stack.resources(name="app/*/other/*"))
    preview = from_the_file(sections, after=stack, preview=True)
    assert (
        preview.resource("id").inputs["value"] == stack.resource(kind="UserAssignedIdentity", name="web-").id
    )
    assert UNKNOWN not in [preview.resource(output).inputs["value"] for output in OUTPUTS]


def test_the_files_own_resources_wait_too_even_for_another_teams_vault():
    group = {"identity": "web", "containers": {"api": {"image": "ghcr.io/example/api:1.4"}}}
    stack = from_the_file(
        {"identities": {"web": {"reads": [THEIR_SECRET]}}, "containerGroups": {"worker": group}}
    )
    assert_outputs_wait(stack, 1)
    stack.resource("worker-").assert_waits_for(stack.resource(kind="RoleGate"))


@both_models
def test_in_python_where_protect_covers_what_encryption_needs(authorization):
    def program():
        group = make_group()
        vault = azure.KeyVault("app", resource_group=group, authorization=authorization)
        access = {"reads": [vault.add_secret("db", generate=True)], "wraps": [vault.add_key("disks")]}
        options = pulumi.ResourceOptions(protect=True)
        consume_outputs(azure.ManagedIdentity("web", resource_group=group, **access, opts=options))

    stack = deploy(program)
    assert_outputs_wait(stack, 2)
    stack.assert_can("web", "read", "app/db")
    stack.assert_can("web", "wrap", "app/disks")
    assert [each.name for each in stack.resources(name="app/*") if each.protect] == [
        "app/keys/disks/encryption-user/web" if authorization == "rbac" else "app/policy/web"
    ]
