"""`keylatch check` reads a stack file without the engine. These tests hold it to the real one."""

import json

import pytest
from click.testing import CliRunner

from keylatch.cli.main import main
from keylatch.core.errors import Refusal
from keylatch.stack.stack_file import read_config
from tests.support.stack_files import FOUR_MISTAKES, SCALARS

pytestmark = pytest.mark.engine

RECORDING = """
    import json, pathlib
    from pulumi.runtime import config
    received = [config.get_config_env(), config.get_config_secret_keys_env()]
    pathlib.Path("received.json").write_text(json.dumps(received))
"""
STRUCTURES = """\
  bare: without a namespace
  platform:empty:
  platform:number: 12
  platform:flag: true
  platform:base: &base {b: 1, a: [x, {y: ~}]}
  platform:merged: {<<: *base, b: 2}
  platform:keys: {80: a, 012: b, yes: c, true: d}
  platform:folded: >-
    one
    line
  platform:tags: {own: tag}
  platform:entries: {a: {secure: {}}, b: {secure: ~}, 2026-03-04: c}
"""
DEFAULTS = """\
config:
  tags: {value: {shared: tag}}
  size: {type: integer, default: 2}
  times: {value: {date: 2026-03-04, zoned: 2026-03-04T10:00:00.50+05:17, bare: 2026-03-04 10:00:00}}
"""


def write(project, text, newline="\n", encoding="utf-8"):
    """With its salt kept, the engine does not rewrite the file."""
    lines = project.stack_file.read_text("utf-8-sig").splitlines()
    salt = next(line for line in lines if line.startswith("encryptionsalt"))
    project.stack_file.write_text(f"{salt}\n{text}", encoding, newline=newline)


def decoded(values):
    return {key: json.loads(text) if text.startswith(("{", "[")) else text for key, text in values.items()}


def test_preview_refuses_the_same_mistakes_in_the_same_words_and_up_creates_nothing(
    make_sandbox, make_project
):
    sandbox = make_sandbox()
    project = make_project(sandbox)
    write(project, FOUR_MISTAKES)

    checked = CliRunner().invoke(main, ["check", "--cwd", str(project.folder)])
    assert project.export() == []
    runs = project.preview(check=False), project.up(check=False)

    report = checked.stderr.removeprefix("error: ").strip()
    assert (checked.exit_code, report.partition("\n")[0]) == (2, "The stack's configuration has 4 mistakes:")
    for run in runs:
        assert run.exit_code != 0
        assert any(error.endswith(report) for error in run.errors), run.output
        assert "Traceback" not in run.output
        assert {step.type for step in run.steps} <= {"pulumi:pulumi:Stack"}
    assert {resource["type"] for resource in project.export()} <= {"pulumi:pulumi:Stack"}


def test_the_reader_gives_what_the_engine_gives_a_program(make_sandbox, make_project):
    project = make_project(make_sandbox(), program=RECORDING, secrets={"token": "hunter2"})
    encrypted = project.stack_file.read_text().partition("secure: ")[2].split()[0]
    nested = "".join(f"    v{number}: {typed}\n" for number, typed in enumerate(SCALARS))
    secrets = f"  token: {{secure: {encrypted}}}\n  db: {{password: {{secure: {encrypted}}}}}\n"
    alone = "".join(f"  platform:v{number}: {typed}\n" for number, typed in enumerate(SCALARS))
    text = f"config:\n{STRUCTURES}{secrets}{alone}  platform:scalars:\n{nested}"
    write(project, text, newline="\r\n", encoding="utf-8-sig")
    with (project.folder / "Pulumi.yaml").open("a") as manifest:
        manifest.write(DEFAULTS)

    ours = read_config(project.folder, "dev")
    project.preview()

    values, secret_keys = json.loads((project.folder / "received.json").read_text())
    assert ours.secret_keys == set(secret_keys) == {"platform:token", "platform:db"}
    theirs = decoded({key: text for key, text in values.items() if key not in secret_keys})
    assert list(SCALARS.values()) == [theirs["platform:scalars"][f"v{n}"] for n in range(len(SCALARS))]
    assert decoded({key: text for key, text in ours.values.items() if text is not None}) == theirs


def test_a_file_that_the_reader_cannot_read_the_engine_cannot_either(make_sandbox, make_project):
    project = make_project(make_sandbox(), program=RECORDING)
    for config in ("a: {b: 1, b: 2}", "a:\n\tb: 1", "a: *nowhere", "a: [b?c]", "a: {b: .inf}", "a:b:c: 1"):
        write(project, f"config:\n  {config}\n")
        with pytest.raises(Refusal):
            read_config(project.folder, "dev")
        assert project.preview(check=False).exit_code != 0, config
