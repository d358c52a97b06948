import pulumi
import pytest

from keylatch import azure
from keylatch.rules.subnet_uses import POSTGRES
from keylatch.testing import deploy
from tests.support.postgres import DBAS


def protected_grants(*, inherited, own):
    def program():
        group = azure.ResourceGroup("shop", azure.ResourceGroupArgs(location="eastus2"))
        vault = azure.KeyVault(
            "app", azure.KeyVaultArgs(resource_group=group, keys={"data": azure.KeyArgs()})
        )
        subnets = {"data": azure.SubnetArgs(address_prefix="10.1.5.0/28", uses=[POSTGRES])}
        network = azure.Network(
            "net", azure.NetworkArgs(resource_group=group, address_space=["10.1.0.0/16"], subnets=subnets)
        )
        top = pulumi.ComponentResource(
            "shop:index:Top", "top", None, pulumi.ResourceOptions(protect=inherited)
        )
        parent = pulumi.ComponentResource("shop:index:Data", "data", None, pulumi.ResourceOptions(parent=top))
        opts, key = pulumi.ResourceOptions(parent=parent, protect=own), vault.key("data")
        encrypted = {"resource_group": group, "encryption_key": key}
        azure.Storage("records", azure.StorageArgs(**encrypted), opts)
        admins = {"dbas": azure.Principal("dbas", DBAS["id"], "Group")}
        server = azure.PostgresArgs(**encrypted, subnet=network.subnets["data"], administrators=admins)
        azure.Postgres("orders", server, opts)
        containers = {"hello": azure.Container(image="nginx")}
        azure.ContainerGroup("worker", azure.ContainerGroupArgs(**encrypted, containers=containers), opts)
        cluster = azure.KubernetesClusterArgs(resource_group=group, disk_encryption_key=key)
        azure.KubernetesCluster("main", cluster, opts)

    return [each.protect for each in deploy(program).resources("RoleAssignment", name="app/keys/data/*")]


@pytest.mark.parametrize(("inherited", "own", "expected"), [(True, None, True), (True, False, False)])
def test_a_parents_protect_reaches_the_grants_that_keep_data_readable(inherited, own, expected):
    assert protected_grants(inherited=inherited, own=own) == [expected] * 4
