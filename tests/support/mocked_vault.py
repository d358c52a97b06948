"""A vault and an identity on mocks, for the tests of the Python API."""

import pulumi

from keylatch.azure.access.principal import Principal
from keylatch.azure.identity.component import ManagedIdentity, ManagedIdentityArgs
from keylatch.azure.resource_group.component import ResourceGroup, ResourceGroupArgs
from keylatch.azure.vault.args import KeyVaultArgs
from keylatch.azure.vault.component import KeyVault
from keylatch.azure.vault.object_args import CertificateArgs, KeyArgs, SecretArgs
from keylatch.azure.vault.object_spec import Generate, SelfSigned
from keylatch.testing import deploy

TEAM = Principal.of("3f1c0e52-7d4b-4c1a-9a55-0b6e2f8d9c11", "Group")
ALICE = Principal.of("a11ce000-0000-4000-8000-000000000001", "User")

OBJECTS = {
    "keys": {"disks": KeyArgs(), "tokens": KeyArgs()},
    "secrets": {"db": SecretArgs(generate=Generate()), "api": SecretArgs(generate=Generate())},
    "certificates": {"tls": CertificateArgs(self_signed=SelfSigned(dns_names=["app.example.com"]))},
}


def consume(value, name="consumer"):
    """Stands for any resource that takes `value`."""
    return pulumi.CustomResource("test:index:Consumer", name, {"value": value})


def make_group():
    return ResourceGroup("group", ResourceGroupArgs(location="eastus2"))


def make_identity(group, name="web", opts=None, **args):
    return ManagedIdentity(name, ManagedIdentityArgs(resource_group=group, **args), opts)


def deploy_vault(use=lambda vault, web: None, *, entry="app", opts=None, preview=False, after=None, **args):
    """The vault holds `OBJECTS`, unless `args` say otherwise. `use` gets it, and the identity `web`."""

    def program():
        group = make_group()
        vault = KeyVault(entry, KeyVaultArgs(resource_group=group, **OBJECTS | args), opts)
        use(vault, make_identity(group))

    return deploy(program, preview=preview, after=after)
