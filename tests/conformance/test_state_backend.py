"""The real Pulumi CLI keeps a stack in Azurite, and encrypts its secrets with a key in the sandbox."""

import base64
import json
import secrets

import pytest

from keylatch.cli.bootstrap.instructions import backend_url
from keylatch.cli.rehearsal.engine import Engine
from keylatch.cli.rehearsal.pacing import plugin_settings
from keylatch.core.azure_clouds import PUBLIC
from keylatch.core.errors import Failure
from tests.support.engine import write_project
from tests.support.estate import add_vault
from tests.support.outside_tools import AzureCli, azurite

pytestmark = pytest.mark.conformance

STACK = {"platform:vaults": {"app": {"secrets": {"token": {"fromConfig": "token"}}}}}


def test_a_stack_lives_in_azurite_under_a_vaults_key(make_sandbox, tmp_path):
    sandbox = make_sandbox()
    vault, keys = add_vault(sandbox, "pulumi"), "https://pulumi.vault.azure.net/keys"
    recipe = {"kty": "RSA", "key_size": 3072, "key_ops": ["encrypt", "decrypt"]}
    key_url = sandbox.azure.vault("POST", f"{keys}/stack-secrets/create", recipe)["key"]["kid"]
    sandbox.azure.grant("deployer", "Key Vault Crypto User", f"{vault}/keys/stack-secrets")
    folder = write_project(tmp_path / "project", config=plugin_settings(sandbox.weather) | STACK)
    az, account_key = AzureCli(sandbox), base64.b64encode(secrets.token_bytes(32)).decode()

    with azurite(sandbox.environment() | {"AZURITE_ACCOUNTS": f"team:{account_key}"}) as address:
        connection = f"AccountName=team;AccountKey={account_key};BlobEndpoint=http://{address}/team"
        az("storage", "container", "create", "--name", "state", "--connection-string", connection)
        backend = f"{backend_url(PUBLIC, 'team', 'state')}&protocol=http&domain={address}&localemu=true"

        def engine(identity):
            environment = sandbox.environment(identity)
            del environment["PULUMI_CONFIG_PASSPHRASE"]
            return Engine(
                folder,
                "dev",
                environment
                | {
                    "PULUMI_BACKEND_URL": backend,
                    "AZURE_STORAGE_ACCOUNT": "team",
                    "AZURE_STORAGE_KEY": account_key,
                },
            )

        pulumi = engine("deployer")
        pulumi.call("stack", "init", "dev", "--secrets-provider", key_url.replace("https:", "azurekeyvault:"))
        pulumi.call("config", "set", "--secret", "token", "hunter2")
        up = pulumi.run("up")
        assert up.exit_code == 0, up.output

        # The URL names a version, so a rotation changes nothing.
        sandbox.azure.vault("POST", f"{keys}/stack-secrets/rotate")
        preview = pulumi.run("preview")
        assert (preview.exit_code, preview.changes) == (0, [])
        assert "hunter2" in json.dumps(pulumi.export("--show-secrets"))
        with pytest.raises(Failure, match="ForbiddenByRbac"):
            engine("second-deployer").call("config", "get", "token")

        blob = ("--container-name", "state", "--name", ".pulumi/stacks/platform/dev.json")
        saved = tmp_path / "dev.json"
        az("storage", "blob", "download", *blob, "--file", saved, "--connection-string", connection)
    assert json.loads(saved.read_text())["checkpoint"]["latest"]["secrets_providers"]["type"] == "cloud"
    assert "ciphertext" in saved.read_text()
    assert "hunter2" not in saved.read_text() + (folder / "Pulumi.dev.yaml").read_text()
