"""The files of a new project, by their paths in it."""

import json
from pathlib import Path

from keylatch.cli.starter.source import Source
from keylatch.stack.json_schema import stack_schema

_TEMPLATES = Path(__file__).with_name("templates")


def workflow_files() -> dict[Path, bytes]:
    return {".github" / path: content for path, content in _contents(_TEMPLATES / "github").items()}


def project_files(name: str, source: Source) -> dict[Path, bytes]:
    files = {
        path.with_suffix(""): template.replace(b"{{name}}", name.encode()).replace(
            b"{{requirement}}", source.requirement.encode()
        )
        for path, template in _contents(_TEMPLATES / "project").items()
    }
    files[Path("stack.schema.json")] = json.dumps(stack_schema(name), indent=2).encode() + b"\n"
    return files | workflow_files() | source.files


def _contents(folder: Path) -> dict[Path, bytes]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}
