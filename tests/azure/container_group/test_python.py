"""A container group from Python, on mocks."""

import traceback

import pulumi
import pytest

from keylatch import azure
from keylatch.environment import deploy as deploy_environment
from keylatch.testing import deploy
from tests.support.stack_files import PLACES

SECRET = "marked-secret"


def worker(group, hello=None, **arguments):
    containers = {"hello": azure.Container(**{"image": "nginx"} | (hello or {}))}
    return azure.ContainerGroup("worker", resource_group=group, containers=containers, **arguments)


def in_a_group(use):
    return deploy(lambda: use(azure.ResourceGroup("shop", location="eastus2")))


def secret_in(group):
    return azure.KeyVault("app", resource_group=group).add_secret("db", generate=True)


def test_positional_and_short_forms_are_sent_in_full():
    hello = {
        "ports": [8080, azure.Port(80), azure.Port(53, "udp", False)],
        "mounts": {"a": "/a", "b": azure.Mount("/b"), "c": azure.Mount("/c", True)},
    }
    volumes = dict.fromkeys("abc", azure.EmptyVolume())
    stack = in_a_group(lambda group: worker(group, hello, volumes=volumes, public=True))

    tcp = [{"port": 8080, "protocol": "TCP"}, {"port": 80, "protocol": "TCP"}]
    mounts = [{"mountPath": f"/{name}", "readOnly": name == "c"} for name in "abc"]
    stack.resource(kind="ContainerGroup").assert_inputs(
        containers=[{"ports": [*tcp, {"port": 53, "protocol": "UDP"}], "volumeMounts": mounts}],
        ipAddress={"ports": tcp},
    )


def test_an_output_is_sent_and_is_checked_once_it_is_known():
    def with_outputs(cpu):
        later = pulumi.Output.from_input
        return lambda group: worker(
            group,
            {"image": later("nginx"), "cpu": later(cpu), "command": ["echo", later("hi")], "ports": [80]},
            public=True,
            dns_label=later("hello"),
        )

    in_a_group(with_outputs(0.5)).resource(kind="ContainerGroup").assert_inputs(
        containers=[{"image": "nginx", "command": ["echo", "hi"], "resources": {"requests": {"cpu": 0.5}}}],
        ipAddress={"dnsNameLabel": "hello"},
    )
    with pytest.raises(pulumi.RunError, match=r"cpu: 0\.005 is not allowed"):
        in_a_group(with_outputs(0.005))


def test_plain_text_given_as_a_secret_becomes_one_and_outputs_wait_for_the_gate():
    def use(group):
        made = worker(
            group,
            {"ports": [80], "secure_env": {"TOKEN": "marked-token"}},
            public=True,
            registry_logins={"ghcr.io": azure.RegistryLogin("bot", "marked-password")},
        )
        pulumi.CustomResource("test:index:Consumer", "consumer", {"ip": made.ip})

    stack = in_a_group(use)
    stack.assert_kept_secret("marked-token")
    stack.assert_kept_secret("marked-password")
    stack.resource("consumer").assert_waits_for(stack.resource("worker/running"))


def test_no_repr_shows_a_secret():
    for holder in (
        azure.Container(image="nginx", secure_env={"TOKEN": SECRET}),
        azure.InitContainer(image="nginx", secure_env={"TOKEN": SECRET}),
        azure.SecretVolume({"token": SECRET}),
        azure.RegistryLogin("bot", SECRET),
    ):
        assert SECRET not in f"{holder} {holder!r}"


@pytest.mark.parametrize(
    "use",
    [
        lambda group: worker(group, {"secure_env": SECRET}),
        lambda group: worker(group, {"secure_envs": {"TOKEN": SECRET}}),
        lambda group: worker(group, {"secure_env": {"TOKEN": SECRET.encode() + b"\xff"}}),
        lambda group: worker(group, {"secure_env": {"TOKEN": pulumi.Output.from_input([SECRET])}}),
        lambda group: worker(group, {"secure_env": {"TOKEN": SECRET}, "env": {"TOKEN": SECRET}}),
        lambda group: worker(group, {"image": f"https://bot:{SECRET}@ghcr.io/api"}),
        lambda group: worker(group, volumes={"tokens": SECRET}),
        lambda group: worker(group, volumes={"tokens": {"token": SECRET}}),
        lambda group: worker(group, registry_logins={"ghcr.io": ("bot", SECRET)}),
        lambda _: azure.SecretVolume(SECRET),
        lambda _: azure.RegistryLogin("ghcr.io", "bot", SECRET),
    ],
)
def test_no_error_shows_a_secret(use):
    with pytest.raises(pulumi.RunError) as refused:
        in_a_group(use)
    assert SECRET not in "".join(traceback.format_exception(refused.value))


@pytest.mark.parametrize(
    ("use", "said"),
    [
        (
            lambda group: worker(group, {"env": {"A": "x"}, "secure_env": {"A": "y"}}),
            "containers.hello.env.A: A is given both as a plain and as a secure variable",
        ),
        (lambda group: worker(group, {"secure_env": {"A-B": "y"}}), "secure_env.A-B: 'A-B' is not a valid"),
        (lambda _: azure.Probe(check="date -u"), "check: A command is a list, not one string"),
        (lambda _: azure.Probe(check=[]), "check: The length is 0"),
        (lambda group: worker(group, subnet="containers"), "must be an object of the type Subnet"),
        (lambda group: worker(group, volumes={"a": "files/a"}), "FileShare or SecretVolume or EmptyVolume"),
        (lambda group: worker(group, encryption_key=secret_in(group)), "of the type VaultKey"),
        (
            lambda group: worker(group, encryption_principal=worker(group, reads=[secret_in(group)])),
            "Pass a managed identity as `identity`",
        ),
    ],
)
def test_a_mistake_that_only_python_can_make_is_refused(use, said):
    with pytest.raises(pulumi.RunError) as refused:
        in_a_group(use)
    assert said in str(refused.value)


@pytest.mark.parametrize("authorization", ["rbac", "accessPolicies"])
def test_a_grant_to_a_group_goes_to_its_identity_and_leaves_the_group_as_it_is(authorization):
    def deployed(grants):
        def use(group):
            vault = azure.KeyVault("app", resource_group=group, authorization=authorization)
            made = worker(group, encryption_key=vault.add_key("data"))
            secret = vault.add_secret("db", generate=True)
            if grants:
                secret.grant_read(made)

        return in_a_group(use)

    before, after = deployed(grants=False), deployed(grants=True)
    before.assert_cannot(before.resource(kind="UserAssignedIdentity"), "read", "app/db")
    after.assert_can(after.resource(kind="UserAssignedIdentity"), "read", "app/db")
    assert after.resource(kind="ContainerGroup").inputs == before.resource(kind="ContainerGroup").inputs


@pytest.mark.parametrize(
    "use",
    [
        lambda group: secret_in(group).grant_read(worker(group)),
        lambda group: azure.Registry("images", resource_group=group, pullers=[worker(group)]),
    ],
)
def test_a_grant_to_a_group_without_an_identity_is_refused_with_the_fix(use):
    with pytest.raises(pulumi.RunError, match=r"worker has no identity.*`identity=ManagedIdentity"):
        in_a_group(use)


@pytest.mark.parametrize(
    ("size", "in_python", "in_file"),
    [
        ({}, "f04c31efd549cda9", "f04c31efd549cda9"),
        ({"cpu": 2}, "0f027744821c5492", "e76dfd29a91f55e2"),
        ({"cpu": 2.0}, "e76dfd29a91f55e2", "e76dfd29a91f55e2"),
    ],
)
def test_the_revision_is_the_one_that_deployed_stacks_have(size, in_python, in_file):
    file = PLACES | {"containerGroups": {"worker": {"containers": {"hello": {"image": "nginx"} | size}}}}
    stacks = in_a_group(lambda group: worker(group, size)), deploy(file)
    assert [each.resource("worker/running").inputs["revision"] for each in stacks] == [in_python, in_file]


def test_the_stacks_tag_is_added_to_a_deployed_group_without_a_restart():
    stack = in_a_group(worker)
    assert 'tags["keylatch-stack"]' in stack.resource(kind="ContainerGroup").ignore_changes
    stack.resource("worker/tags").assert_inputs(tags={"keylatch-stack": "platform/test"})


@pytest.mark.parametrize(("protect", "is_protected"), [(None, True), (False, False)])
def test_the_files_protection_covers_the_encryption_of_a_group_that_python_adds(protect, is_protected):
    def program():
        env = deploy_environment()
        key, opts = env.vaults["app"].add_key("containers"), pulumi.ResourceOptions(protect=protect)
        worker(env.resource_group, encryption_key=key, opts=opts)

    subscription = {"azure-native:subscriptionId": "22222222-2222-4222-8222-222222222222"}
    stack = deploy(program, config={**PLACES, **subscription, "vaults": {"app": {}}, "protect": True})
    assert stack.resource(kind="UserAssignedIdentity").protect == is_protected
    assert stack.resource("*/encryption-user/*", "RoleAssignment").protect == is_protected
    assert not stack.resource(kind="ContainerGroup").protect
