"""What every stand-in gets from the shared server."""

import contextlib
import subprocess
import sys

import psutil
import pytest

from keylatch_sandbox.toolchain import write_launcher

pytestmark = pytest.mark.engine

PLUGIN = """
from keylatch_sandbox.standins.azure_native.provider import AzureNative
from keylatch_sandbox.standins.provider import PartialFailure
from keylatch_sandbox.standins.serving import serve

class FailsLate(AzureNative):
    def create(self, resource, inputs):
        raise PartialFailure("provisioning failed", *super().create(resource, inputs))

serve(FailsLate())
"""


def test_a_resource_that_fails_late_stays_in_state_and_the_next_up_updates_it(make_sandbox, make_project):
    sandbox = make_sandbox()
    [launcher] = sandbox.folder.glob("pulumi/plugins/*/pulumi-resource-azure-native")
    write_launcher(launcher, sys.executable, "-c", PLUGIN)
    program = "from pulumi_azure_native import resources\nresources.ResourceGroup('group')"
    project = make_project(sandbox, program=program)

    assert "provisioning failed" in project.up(check=False).output

    assert project.export()[-1]["initErrors"] == ["provisioning failed"]
    assert project.up().names("update") == ["group"]


def test_a_stand_in_exits_when_its_parent_is_killed():
    script = '"$0" -m keylatch_sandbox.standins.azure_native & wait'
    with subprocess.Popen(["sh", "-c", script, sys.executable], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline().strip().isdigit()
        [stand_in] = psutil.Process(parent.pid).children()
        parent.kill()
        try:
            # The pipe ends only when the stand-in, which holds it too, has exited.
            assert parent.communicate(timeout=60)[0] == b""
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                stand_in.kill()
