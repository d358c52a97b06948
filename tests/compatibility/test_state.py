"""A stack that an earlier release deployed must preview unharmed under this one."""

import importlib.metadata
import json
import re
import shutil
from pathlib import Path

import pytest

from keylatch.core.consent import HOLDERS
from tests.support.engine import REPOSITORY

pytestmark = pytest.mark.engine

RELEASED = Path(__file__).with_name("released")
CLOUD_PROVIDERS = ("azure-native", "aws")


def deployed_by(release, make_sandbox, make_project):
    project = make_project(make_sandbox(), stack_file=release / "stack.yaml")
    state = json.loads((release / "state.json").read_bytes())
    for resource in state["deployment"]["resources"]:
        # The sandbox has a stand-in only for the version that is installed.
        if (package := resource["type"].removeprefix("pulumi:providers:")) in CLOUD_PROVIDERS:
            for side in ("inputs", "outputs"):
                resource[side]["version"] = importlib.metadata.version(f"pulumi-{package}")
    (project.folder / "state.json").write_text(json.dumps(state))
    project.pulumi("stack", "import", "--file", "state.json")
    return project


def changes_in_the_cloud(preview):
    """Keylatch's own records and gates may be added and updated, and nothing else may change."""
    return [
        (step.op, step.name, step.diffs)
        for step in preview.changes
        if step.op not in ("create", "update")
        or step.type in HOLDERS
        or not step.type.startswith("keylatch:")
    ]


def test_an_upgrade_changes_nothing_in_the_cloud(make_sandbox, make_project):
    preview = deployed_by(RELEASED / "0.1.0", make_sandbox, make_project).preview()

    assert len(preview.names("same")) > 100
    assert changes_in_the_cloud(preview) == []


def test_what_the_release_renamed_can_be_renamed_again_or_back_with_the_upgrade(make_sandbox, make_project):
    project = deployed_by(RELEASED / "0.1.0-renamed", make_sandbox, make_project)
    text = project.stack_file.read_text()
    entries = r"(reports|app|data|records|invoices|files|database|main|shop|orders)2"
    undone = re.sub(entries, r"\1", re.sub(r"renamedFrom: \w+", "", text))

    for edited in (text, re.sub(entries, r"\g<1>3", text), undone):
        project.stack_file.write_text(edited)
        assert changes_in_the_cloud(project.preview()) == []

    project.configure({"platform:kmsKeys": None})
    assert "keylatch:allowDelete: [kmsKeys/orders2]" in project.preview(check=False).output


def test_record_this_release(request, make_sandbox, make_project):
    if not request.config.getoption("--record-release"):
        pytest.skip("only with --record-release")
    folder = RELEASED / importlib.metadata.version("keylatch")
    assert not folder.exists(), "This version has been recorded. Raise the version first."
    project = make_project(make_sandbox(), stack_file=REPOSITORY / "Pulumi.prod.yaml")
    project.up()
    state = json.loads(project.pulumi("stack", "export"))
    for resource in state["deployment"]["resources"]:
        for key in ("sourcePosition", "created", "modified"):
            resource.pop(key, None)
    folder.mkdir()
    shutil.copy(REPOSITORY / "Pulumi.prod.yaml", folder / "stack.yaml")
    (folder / "state.json").write_text(json.dumps(state, indent=1) + "\n")
