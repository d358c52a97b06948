"""A test's stack file or mapping, as the engine would hand it to the program."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from keylatch.core.findings import StackRefusal
from keylatch.stack.engine_yaml import Document, read_yaml
from keylatch.stack.stack_file import ProjectFile
from keylatch.testing.stand_in_secrets import stand_in_for


@dataclass(frozen=True)
class ProgramConfig:
    project: str
    stack: str
    folder: Path
    values: dict[str, str]
    secret_keys: list[str]


def program_config(
    folder: Path,
    stack_file: Path | None,
    config: Mapping[str, Any],
    secrets: Mapping[str, str],
    stack: str | None,
) -> ProgramConfig:
    project, document = ProjectFile.at_or_default(folder), Document({}, ())
    if stack_file is not None:
        document, stack = read_yaml(stack_file), stack or stack_file.stem.removeprefix("Pulumi.")
        if stack_file not in project.stack_files.values():
            project = ProjectFile.at_or_default(stack_file.parent)
    source = stack_file or Path("the test")

    written = project.keyed(document.content.get("config"), source)
    for key, value in project.keyed(dict(config), source).items():
        written[key] = value
        if value is None:
            del written[key]
    plain = project.keyed(dict(secrets), source)
    written |= {key: {"secure": ""} for key in plain}

    read = project.config_of(
        replace(document, content={**document.content, "config": written}),
        source,
        lambda key, _ciphertext: plain[key] if key in plain else stand_in_for(key, written),
    )
    if read.file_mistakes:
        raise StackRefusal(read.file_mistakes)
    values = {key: value or "" for key, value in read.values.items()}
    return ProgramConfig(read.project, stack or "test", read.folder, values, sorted(read.secret_keys))
