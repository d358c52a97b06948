"""Records what this version promises: `python -m tests.compatibility.record`. Run it for each release.

It deploys the prod stack to a sandbox. Write the release's `names.md` by hand: see that of 0.1.0.
"""

import importlib.metadata
import json
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from keylatch.testing import deploy
from keylatch_sandbox.session import Sandbox
from keylatch_sandbox.weather import Weather
from tests.compatibility import surface
from tests.support.engine import EngineProject
from tests.support.manual import snippets
from tests.support.snippets import deploy_yaml
from tests.support.stack_files import REPOSITORY

PROD = REPOSITORY / "Pulumi.prod.yaml"


def record_manual(folder, scratch):
    """The prod stack is among the blocks, since it has every section's outputs."""
    blocks = [
        (each.page.name, language, each.text)
        for language in ("python", "yaml")
        for each in snippets(language)
    ]
    blocks.append((PROD.name, "yaml", PROD.read_text("utf-8")))
    page = folder / "manual.md"
    page.write_text("\n".join(f"## {name}\n\n```{kind}\n{text}```\n" for name, kind, text in blocks), "utf-8")
    on_mocks = partial(deploy, folder=REPOSITORY)
    outputs = {
        str(each): sorted(surface.output_paths(deploy_yaml(on_mocks, each, scratch).outputs))
        for each in snippets("yaml", [page])
    }
    (folder / "outputs.json").write_text(json.dumps(outputs, indent=1) + "\n")


def record_state(folder, scratch):
    with Sandbox(scratch / "sandbox", Weather("calm", 0, {})) as sandbox:
        project = EngineProject(scratch / "project", sandbox, stack_file=PROD)
        project.up()
        state = json.loads(project.pulumi("stack", "export"))
    for resource in state["deployment"]["resources"]:
        for key in ("sourcePosition", "created", "modified"):
            resource.pop(key, None)
    shutil.copy(PROD, folder / "stack.yaml")
    (folder / "state.json").write_text(json.dumps(state, indent=1) + "\n")


def main():
    folder = surface.RELEASED / importlib.metadata.version("keylatch")
    if folder.exists():
        sys.exit(f"Version {folder.name} is already recorded. Raise the version first.")
    current = {surface.RELEASED / f"{name}.txt": set(lines()) for name, lines in surface.SURFACES.items()}
    for record, lines in current.items():
        if broken := surface.breaks(set(record.read_text().splitlines()), lines):
            sys.exit("\n".join([f"This version breaks {record.name}:", *broken]))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (recorded := scratch / "recorded").mkdir()
        record_manual(recorded, scratch)
        record_state(recorded, scratch)
        shutil.copytree(recorded, folder)
    for record, lines in current.items():
        record.write_text("".join(f"{line}\n" for line in sorted(lines)))


if __name__ == "__main__":
    main()
