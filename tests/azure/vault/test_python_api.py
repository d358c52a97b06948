"""What only Python can say to a vault."""

import pulumi
import pytest
from pulumi_azure_native import web

from keylatch import azure
from keylatch.testing import deploy
from tests.support.edits import declared
from tests.support.mocked_vault import ALICE, deploy_vault, make_group

GUID = "3f1c0e52-7d4b-4c1a-9a55-0b6e2f8d9c11"


def test_added_objects_are_declared_like_those_among_the_arguments():
    def add(vault, _):
        added = (
            vault.add_secret("api", generate=True),
            vault.add_key("tokens", name="jwt", type="EC"),
            vault.add_certificate("web", self_signed=azure.SelfSigned(subject="CN=web")),
        )
        assert [*map(type, added)] == [azure.VaultSecret, azure.VaultKey, azure.VaultCertificate]
        assert vault.key("tokens") is added[1]

    first = {"secrets": {"db": azure.SecretArgs(generate=azure.Generate())}}
    added = deploy_vault(add, **first, keys={}, certificates={})
    given = deploy_vault(
        secrets=first["secrets"] | {"api": azure.SecretArgs(generate=azure.Generate())},
        keys={"tokens": azure.KeyArgs(name="jwt", type="EC")},
        certificates={"web": azure.CertificateArgs(self_signed=azure.SelfSigned(subject="CN=web"))},
    )
    gate = added.resource("app/deployer-access").urn
    assert declared(added) | {gate: None} == declared(given) | {gate: None}
    added.resource("app/secrets/api").assert_inputs(generate={"length": 32, "characters": "alphanumeric"})


@pytest.mark.parametrize("authorization", ["rbac", "accessPolicies"])
@pytest.mark.parametrize("pick", [lambda site: site, lambda site: site.identity.principal_id])
def test_a_grant_takes_a_resource_or_its_principals_id(authorization, pick):
    def use(vault, _):
        site = web.WebApp("site", resource_group_name="apps", identity={"type": "SystemAssigned"})
        vault.secret("db").grant_read(pick(site))

    stack = deploy_vault(use, authorization=authorization)
    gate = stack.resource(kind="RoleGate" if authorization == "rbac" else "AccessPolicyGate")
    gate.assert_inputs(principalId=stack.resource("site").outputs["identity"]["principalId"])


def test_an_address_from_an_output_is_checked_once_it_is_known():
    def program():
        firewall = azure.Firewall(allow_ips=[pulumi.Output.from_input("20.1.2.3/8")])
        azure.KeyVault("app", resource_group=make_group(), firewall=firewall)

    with pytest.raises(pulumi.RunError, match="has two readings"):
        deploy(program)


@pytest.mark.parametrize(
    ("use", "sentence"),
    [
        (lambda vault, _: vault.certificate("tls").grant_write(ALICE), "cannot be granted for write"),
        (lambda vault, _: vault.add_key("disks", name="other"), r"already\. Use `key\('disks'\)`"),
        (lambda vault, _: vault.add_key("tls"), "The certificate tls has this name already"),
        (lambda vault, _: vault.add_secret("big", value="x" * 26000), "larger than the 25 KB"),
        (lambda vault, _: vault.add_secret("none", generate=False), "exactly one of"),
        (lambda vault, _: vault.secret("db").grant_read("web"), "not a principal's object id"),
        (lambda vault, _: azure.ExistingVault("other", vault=vault.id), "cannot be an Output"),
        (lambda vault, _: azure.ExistingVault("other", vault="a").key(vault.name), "as plain text"),
        (lambda *_: azure.ExistingVault("other", vault="a").key("b", version="1"), "not a valid version"),
        (lambda _, identity: azure.ExistingIdentity("other", identity.id), "as plain text"),
        (lambda *_: azure.PrivateEndpoint(subnet="endpoints", dns_zone=None), "of the type Subnet, not text"),
        (lambda *_: azure.AccessPolicy(GUID, "reader"), "of the type Permissions, not text"),
        (lambda *_: azure.ManagedIdentityArgs(reads=["app/db"]), r"Pass `vault\.key\(name\)`"),
    ],
)
def test_a_wrong_first_guess_gets_a_clear_error(use, sentence):
    with pytest.raises(pulumi.RunError, match=sentence):
        deploy_vault(use, preview=True)
