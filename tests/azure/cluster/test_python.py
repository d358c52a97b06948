"""What only Python has: pools and workloads that are added later, and grants to a workload."""

import pulumi
import pytest

from keylatch import azure
from keylatch.testing import deploy
from tests.support.clusters import ADMINS, stack

GET_SECRET = "Microsoft.KeyVault/vaults/secrets/getSecret/action"
POOL = {"autoscale": azure.Autoscale(0, 5), "zones": [1], "labels": {"a": "b"}}


def run(build, authorization="rbac", **options):
    """`build` takes a function that makes the cluster `main`, and the vault."""

    def program():
        group = azure.ResourceGroup("shop", location="eastus2")
        network = azure.Network("shop", resource_group=group, address_space=["10.1.0.0/16"])
        vault = azure.KeyVault("app", resource_group=group, authorization=authorization)
        vault.add_secret("a", generate=True)
        vault.add_key("b")
        vault.add_secret("b", generate=True)
        placed = {"resource_group": group, "subnet": network.add_subnet("nodes", "10.1.0.0/24")}
        build(lambda **settings: azure.KubernetesCluster("main", **placed, **settings), vault)

    return deploy(program, **options)


@pytest.mark.parametrize(
    ("node_identity", "authorization"), [(None, "rbac"), ("addOn", "rbac"), ("kubelet", "accessPolicies")]
)
def test_added_pools_and_workloads_are_those_of_the_constructor(node_identity, authorization):
    def at_once(make, vault):
        workloads = {
            "a": azure.WorkloadArgs(namespace="shop", reads=[vault.secret("a")]),
            "b": azure.WorkloadArgs(namespace="shop", reads=[vault.key("b")]),
        }
        pools = {"apps": azure.NodePool(**POOL)}
        cluster = make(node_identity=node_identity, pools=pools, workloads=workloads)
        pulumi.export("manifest", cluster.workloads["b"].manifest)

    def one_by_one(make, vault):
        cluster = make(node_identity=node_identity)
        cluster.add_pool("apps", **POOL)
        cluster.add_workload("a", namespace="shop", reads=[vault.secret("a")])
        last = cluster.add_workload("b", namespace="shop", reads=[vault.key("b")])
        pulumi.export("manifest", last.manifest)

    expected, added = (
        ({(each.type, each.name): each.inputs for each in made.resources()}, made.outputs["manifest"])
        for made in (run(at_once, authorization), run(one_by_one, authorization))
    )
    assert added == expected


@pytest.mark.parametrize(
    ("settings", "add", "cause"),
    [
        ({"node_identity": "scaleSet"}, lambda c: c.add_pool("a"), "Pass `pools` to the constructor"),
        (
            {"node_identity": "scaleSet"},
            lambda c: c.add_workload("a", namespace="shop"),
            'add_workload does not work with `node_identity="scaleSet"`',
        ),
        ({}, lambda c: [c.add_pool("a"), c.add_pool("a")], "already has a pool named a"),
        ({}, lambda c: c.add_pool("system"), "Set that pool in `system_pool`"),
        ({}, lambda c: c.add_pool("a", vm_size="auto"), 'Only the system pool takes `vm_size="auto"`'),
        ({}, lambda c: c.add_pool("a", zone=[1]), "Did you mean 'zones'"),
        ({}, lambda c: c.add_pool("a", zones=[4]), "Remove 4 from `zones` of the pool a"),
        ({"pod_range": "10.9.0.0/22"}, lambda c: [c.add_pool("a"), c.add_pool("b")], "room for 4 nodes"),
        (
            {"pod_range": "10.64.0.0/12"},
            lambda c: [c.add_pool(n, count=120) for n in "ab"],
            "usable addresses",
        ),
        ({}, lambda c: c.add_workload("Web", namespace="shop"), "not a valid workload name"),
        ({}, lambda c: [c.add_workload("a", namespace=n) for n in "xy"], "already one with this name"),
        (
            {},
            lambda c: [c.add_workload(n, namespace="shop", service_account="same") for n in "ab"],
            "share the service account shop/same",
        ),
    ],
)
def test_an_addition_that_cannot_work_is_refused_at_preview(settings, add, cause):
    with pytest.raises(pulumi.RunError, match=cause):
        run(lambda make, _: add(make(**settings)), preview=True)


def test_a_workload_can_be_granted_more_than_it_mounts():
    made = run(lambda make, vault: vault.secret("a").grant_read(make().add_workload("web", namespace="shop")))

    made.assert_can(made.resource("main_web-identity-"), GET_SECRET, made.resource("app/secrets/a"))
    made.assert_cannot(made.resource("main_web-identity-"), GET_SECRET, made.resource("app/secrets/b"))


@pytest.mark.parametrize(
    ("grantee", "cause"),
    [
        (lambda cluster: cluster, "has several identities"),
        (lambda cluster: cluster.add_workload("web", namespace="shop"), "has no identity of its own"),
    ],
)
def test_a_grant_never_falls_to_an_identity_that_was_not_named(grantee, cause):
    with pytest.raises(pulumi.RunError, match=cause):
        run(lambda make, vault: vault.secret("a").grant_read(grantee(make(node_identity="kubelet"))))


def test_two_admins_that_share_a_name_are_refused_and_not_merged():
    ids = [ADMINS["id"], ADMINS["id"].replace("3", "4")]
    with pytest.raises(pulumi.RunError, match="Two `admins` of the cluster main"):
        run(lambda make, _: make(admins=[*map(pulumi.Output.from_input, ids)]))


def test_a_cluster_of_the_stack_file_takes_additions():
    def program():
        from keylatch.environment import deploy as build

        env = build()
        env.clusters["main"].add_pool("apps")
        env.clusters["main"].add_workload("job", namespace="jobs", reads=[env.vaults["app"].secret("other")])

    made = deploy(stack(), program=program)

    made.resource("main/pools/apps").assert_inputs(count=1)
    made.assert_can(made.resource("main_job-identity-"), GET_SECRET, made.resource("app/secrets/other"))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (lambda vault: {"disk_encryption_key": vault.secret("a")}, "disk_encryption_key: .* VaultKey"),
        (lambda _: {"logs": "logs"}, "logs: This must be an object of the type Workspace"),
        (lambda _: {"version": pulumi.Output.from_input("1.33")}, "version: .* cannot be an Output"),
        (
            lambda _: {"workloads": {"web": {"namespace": "shop", "reads": ["app/a"]}}},
            r"workloads.web.reads\[0\]: This must be an object of the type VaultObject or VaultMount",
        ),
    ],
)
def test_a_value_of_the_wrong_kind_gets_one_clear_error(settings, cause):
    with pytest.raises(pulumi.RunError, match=cause):
        run(lambda make, vault: make(**settings(vault)))


def test_two_versions_of_one_object_are_refused():
    def build(make, vault):
        reads = [vault.secret("a"), azure.VaultMount(vault.secret("a"), "1" * 32)]
        make().add_workload("web", namespace="shop", reads=reads)

    with pytest.raises(pulumi.RunError, match="reads two versions of app/a"):
        run(build, preview=True)
