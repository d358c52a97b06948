import io
import stat
import zipfile
from xml.etree import ElementTree

import pytest

from keylatch.cli.vpn_profile import profile_in
from keylatch.core.errors import Failure
from tests.support.commands import keylatch
from tests.support.postgres import gateway_body


@pytest.fixture
def sandbox(make_sandbox):
    return make_sandbox(lags={"operation": 0.2})


@pytest.fixture
def gateway(sandbox):
    return sandbox.azure.arm("PUT", *gateway_body(sandbox.azure))["id"]


def test_the_profile_is_written_for_its_owner_alone_and_no_secret_is_shown(sandbox, gateway, tmp_path):
    sandbox.azure.inject("error", path="operationResults")
    result = keylatch(sandbox, "vpn-profile", "--gateway", gateway, cwd=tmp_path)

    file = tmp_path / "azurevpnconfig.xml"
    profile = ElementTree.parse(file)
    assert (result.exit_code, stat.S_IMODE(file.stat().st_mode)) == (0, 0o600)
    assert profile.findtext("clientauth/aad/tenant").endswith(sandbox.azure.tenant_id)
    assert profile.findtext("servervalidation/serversecret") not in result.output
    assert "sig=" not in result.output


def test_a_file_is_overwritten_only_when_told(sandbox, gateway, tmp_path):
    file = tmp_path / "mine.xml"
    file.write_text("edited by hand")
    refused = keylatch(sandbox, "vpn-profile", "--gateway", gateway, "-o", file)
    assert (refused.exit_code, file.read_text()) == (2, "edited by hand")
    assert "--force" in refused.stderr

    assert keylatch(sandbox, "vpn-profile", "--gateway", gateway, "-o", file, "--force").exit_code == 0
    assert file.read_text().startswith("<AzVpnProfile>")


def test_a_reader_is_told_which_action_is_missing(sandbox, gateway):
    result = keylatch(sandbox, "vpn-profile", "--gateway", gateway, "-o", "-", identity="previewer")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "generatevpnprofile/action" in result.stderr


def test_a_gateway_that_has_no_profile_fails_with_the_reason(sandbox):
    gateway, body = gateway_body(sandbox.azure, vpnClientConfiguration=None)
    assert "There is no gateway" in keylatch(sandbox, "vpn-profile", "--gateway", gateway, "-o", "-").stderr
    sandbox.azure.arm("PUT", gateway, body)
    result = keylatch(sandbox, "vpn-profile", "--gateway", gateway, "-o", "-")
    assert result.exit_code == 1
    assert "does not use Entra sign-in" in result.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "give --stack, or --gateway"),
        (["--gateway", "vpn"], "not a valid ARM id"),
        (["--gateway", "vpn", "-o", "missing/profile.xml"], "There is no folder missing"),
    ],
)
def test_bad_input_is_refused_before_any_call(words, cause, tmp_path):
    result = keylatch(None, "vpn-profile", *words, cwd=tmp_path)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_the_profile_is_found_under_either_of_its_names():
    def package(name):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr(name, "profile")
        return packed.getvalue()

    assert profile_in(package("AzureVPN/azurevpnconfig_aad.xml")) == b"profile"
    with pytest.raises(Failure, match="contains no profile"):
        profile_in(package("Generic\\VpnSettings.xml"))
    with pytest.raises(Failure, match="not a valid zip file"):
        profile_in(b"<html>")
