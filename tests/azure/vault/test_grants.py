import pulumi
import pytest

from keylatch.azure.access.principal import Principal
from keylatch.azure.roles import SECRETS_OFFICER, Permissions
from keylatch.azure.vault.args import AccessPolicy, KeyVaultArgs
from keylatch.azure.vault.component import KeyVault
from keylatch.azure.vault.object_args import KeyArgs
from keylatch.testing import deploy
from tests.support.mocked_vault import ALICE, OBJECTS, TEAM, consume, deploy_vault, make_group, make_identity

ALL = [
    *(
        (action, key)
        for key in ("disks", "tokens")
        for action in ("read", "wrap", "decrypt", "sign", "write")
    ),
    *((action, name) for name in ("db", "api", "tls") for action in ("read", "write")),
]
GRANTS = {
    "read a secret": lambda vault, web: vault.secret("db").grant_read(web),
    "write a secret": lambda vault, web: vault.secret("db").grant_write(web),
    "read a key": lambda vault, web: vault.key("disks").grant_read(web),
    "wrap": lambda vault, web: vault.key("disks").grant_wrap(web),
    "decrypt": lambda vault, web: vault.key("disks").grant_decrypt(web),
    "sign": lambda vault, web: vault.key("disks").grant_sign(web),
    "read a certificate": lambda vault, web: vault.certificate("tls").grant_read(web),
}
CRYPTO_USER = {("read", "disks"), ("wrap", "disks"), ("decrypt", "disks"), ("sign", "disks")}
both_models = pytest.mark.parametrize("authorization", ["rbac", "accessPolicies"])


@pytest.mark.parametrize(
    ("grant", "allowed"),
    [
        ("read a secret", {("read", "db")}),
        ("write a secret", {("read", "db"), ("write", "db")}),
        ("read a key", {("read", "disks")}),
        ("wrap", {("read", "disks"), ("wrap", "disks")}),
        ("decrypt", CRYPTO_USER),
        ("sign", CRYPTO_USER),
        ("read a certificate", {("read", "tls")}),
    ],
)
def test_a_role_is_the_narrowest_and_covers_one_object(grant, allowed):
    stack = deploy_vault(GRANTS[grant])
    for action, name in ALL:
        expect = stack.assert_can if (action, name) in allowed else stack.assert_cannot
        expect("web", action, f"app/{name}")


@pytest.mark.parametrize(
    ("grant", "permissions"),
    [
        ("read a secret", {"secrets": ["get"]}),
        ("write a secret", {"secrets": ["get", "set"]}),
        ("read a key", {"keys": ["get"]}),
        ("wrap", {"keys": ["get", "unwrapKey", "wrapKey"]}),
        ("decrypt", {"keys": ["decrypt", "encrypt", "get"]}),
        ("sign", {"keys": ["get", "sign", "verify"]}),
        ("read a certificate", {"certificates": ["get"], "secrets": ["get"]}),
    ],
)
def test_an_access_policy_has_the_fewest_permissions(grant, permissions):
    stack = deploy_vault(GRANTS[grant], authorization="accessPolicies")
    assert stack.resource(kind="AccessPolicy").inputs["policy"]["permissions"] == permissions
    assert stack.resources("RoleAssignment") == []


@both_models
@pytest.mark.parametrize("preview", [False, True])
@pytest.mark.parametrize("output", ["id", "versionless_id"])
def test_a_grants_ids_wait_for_its_gate_which_waits_for_the_grant(authorization, preview, output):
    stack = deploy_vault(
        lambda vault, web: consume(getattr(vault.key("disks").grant_wrap(web), output)),
        authorization=authorization,
        preview=preview,
    )
    kinds = (
        ("RoleAssignment", "RoleGate") if authorization == "rbac" else ("AccessPolicy", "AccessPolicyGate")
    )
    grant, gate = (stack.resource(kind=kind) for kind in kinds)
    stack.resource("consumer").assert_waits_for(gate, stack.resource("app/keys/disks"))
    gate.assert_waits_for(grant)
    grant.assert_waits_for(stack.component("web"))


def test_a_role_is_assigned_once_its_object_exists():
    stack = deploy_vault(GRANTS["wrap"])
    assignment, scope = (
        stack.resource(kind="RoleAssignment"),
        f"{stack.resource('app', 'Vault').id}/keys/disks",
    )
    principal_id = stack.component("web").outputs["principalId"]
    assignment.assert_waits_for(stack.resource("app/keys/disks"))
    assignment.assert_inputs(scope=scope, principalId=principal_id, principalType="ServicePrincipal")
    stack.resource(kind="RoleGate").assert_inputs(
        scope=scope,
        principalId=principal_id,
        external=False,
        dataActions=[
            f"Microsoft.KeyVault/vaults/keys/{each}" for each in ("read", "wrap/action", "unwrap/action")
        ],
    )


@both_models
def test_a_forced_replacement_deletes_the_grant_first(authorization):
    stack = deploy_vault(GRANTS["wrap"], authorization=authorization)
    (grant,) = [*stack.resources("RoleAssignment"), *stack.resources("AccessPolicy")]
    assert grant.delete_before_replace


def test_a_certificates_reader_waits_for_both_of_its_roles():
    stack = deploy_vault(lambda vault, web: consume(vault.certificate("tls").grant_read(web).id))
    gates = stack.resources("RoleGate")
    assert len(gates) == 2
    stack.resource("consumer").assert_waits_for(*gates)


def test_a_consumer_waits_for_its_own_grant_alone():
    def use(vault, web):
        vault.secret("db").grant_read(ALICE)
        consume(vault.secret("db").grant_read(web).id)

    stack = deploy_vault(use)
    stack.resource("consumer").assert_does_not_wait_for(*stack.resources(name=f"*/{ALICE.name}*"))


@both_models
def test_the_same_grant_asked_for_twice_is_made_once(authorization):
    def use(vault, web):
        consume(vault.secret("db").grant_read(web).id, "first")
        consume(vault.secret("db").grant_read(web.principal).id, "second")

    stack = deploy_vault(use, authorization=authorization)
    assert len([*stack.resources("RoleAssignment"), *stack.resources("AccessPolicy")]) == 1
    (gate,) = [*stack.resources("RoleGate"), *stack.resources("AccessPolicyGate")]
    stack.resource("second").assert_waits_for(gate)


def test_two_intents_that_share_a_role_get_one_assignment_and_two_gates():
    stack = deploy_vault(lambda vault, web: (GRANTS["sign"](vault, web), GRANTS["decrypt"](vault, web)))
    assignment = stack.resource(kind="RoleAssignment")
    assert {gate.name for gate in stack.resources("RoleGate")} == {
        f"{assignment.name}/may-sign",
        f"{assignment.name}/may-decrypt",
    }


@both_models
def test_deployers_operators_and_readers_have_the_whole_vault_and_no_more(authorization):
    bob = Principal.of("b0b00000-0000-4000-8000-000000000002", "User")
    stack = deploy_vault(authorization=authorization, deployers=[TEAM], operators=[ALICE], readers=[bob])
    for name in ("app/db", "app/disks", "app/tls"):
        stack.assert_can(TEAM.name, "write", name)
    stack.assert_can(ALICE.name, "write", "app/api")
    stack.assert_cannot(ALICE.name, "wrap", "app/disks")
    stack.assert_can(bob.name, "read", "app/api")
    stack.assert_cannot(bob.name, "write", "app/api")


def test_a_principal_has_one_policy_with_all_that_it_was_given():
    stack = deploy_vault(
        lambda vault, _: vault.key("disks").grant_wrap(ALICE),
        authorization="accessPolicies",
        readers=[ALICE],
        access_policies=[AccessPolicy(ALICE, Permissions.of(certificates=["LIST"]))],
    )
    policy = stack.resource(kind="AccessPolicy")
    assert policy.inputs["policy"]["permissions"] == {
        "keys": ["get", "unwrapKey", "wrapKey"],
        "secrets": ["get", "list"],
        "certificates": ["list"],
    }
    assert policy.replace_on_changes == ["policy.objectId"]
    assert len(stack.resource("*/gate", "AccessPolicyGate").inputs["permissions"]) == 6


def test_access_policies_are_written_one_at_a_time_after_the_creators():
    stack = deploy_vault(GRANTS["wrap"], authorization="accessPolicies", deployers=[TEAM], readers=[ALICE])
    first, second, third = (stack.resource(f"app/policy/{name}") for name in (TEAM.name, ALICE.name, "web"))
    first.assert_waits_for(stack.resource("app/creator"))
    second.assert_waits_for(first)
    third.assert_waits_for(second)


@both_models
def test_a_grant_that_encryption_rests_on_is_protected_and_its_gate_is_not(authorization):
    stack = deploy_vault(
        lambda vault, web: vault.key("disks").grant_wrap(web, protect=True), authorization=authorization
    )
    assert [each.kind for each in stack.resources() if each.protect] in (["RoleAssignment"], ["AccessPolicy"])


def test_a_roles_protection_that_comes_too_late_is_refused():
    def use(vault, web):
        vault.key("disks").grant_wrap(web)
        vault.key("disks").grant_wrap(web, protect=True)

    with pytest.raises(pulumi.RunError, match="Ask for the protected one first"):
        deploy_vault(use)


@both_models
def test_another_known_as_aliases_its_grant_and_gate(authorization):
    def program():
        group = make_group()
        vault = KeyVault("app", KeyVaultArgs(resource_group=group, authorization=authorization, **OBJECTS))
        vault.secret("db").grant_read(make_identity(group, known_as="shop", renamed_from="web"))

    before = deploy_vault(GRANTS["read a secret"], authorization=authorization)
    former = {alias for each in deploy(program).resources(name="app/*/shop*") for alias in each.aliases}
    assert former == {each.name for each in before.resources(name="app/*/web*")}
    assert len(former) == 2


@pytest.mark.parametrize(
    ("use", "args", "sentence"),
    [
        (lambda vault, web: vault.secret("db").grant_wrap(web), {}, "A secret cannot be granted for wrap"),
        (GRANTS["wrap"], {"keys": {"disks": KeyArgs(type="EC")}}, "cannot wrap: it allows only sign, verify"),
        (
            lambda vault, web: [
                GRANTS["wrap"](vault, who) for who in (web, Principal("web", ALICE.object_id))
            ],
            {},
            "Two identities named web",
        ),
    ],
)
def test_a_grant_that_would_not_work_is_refused_at_preview(use, args, sentence):
    with pytest.raises(pulumi.RunError, match=sentence):
        deploy_vault(use, preview=True, **args)


def test_the_deployers_gate_keeps_only_ids_in_state():
    creator = "c0000000-0000-4000-8000-00000000000c"
    vault = {"operators": [{"id": creator, "type": "User"}], "secrets": {"a": {"generate": {}}}}
    stack = deploy(
        {"azure-native:location": "eastus2", "vaults": {"app": vault}},
        outputs={"keylatch:azure:VaultCreatorGrant": {"principalId": creator}},
    )
    standing = stack.resource("app/deployer-access").inputs["watched"][0]
    assert standing == f"{creator}/{SECRETS_OFFICER.id}"
