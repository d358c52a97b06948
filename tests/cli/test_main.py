import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from keylatch.cli.main import main


def run(*words):
    return CliRunner().invoke(main, words)


def test_the_version_is_the_distribution_s():
    assert run("--version").stdout == f"keylatch {importlib.metadata.version('keylatch')}\n"


@pytest.mark.parametrize("name", main.list_commands(click.Context(main)))
def test_each_command_s_help_has_an_example(name):
    inner = getattr(main.get_command(click.Context(main), name), "commands", {})
    pages = [run(name, *words, "--help").stdout for words in [[], *([each] for each in inner)]]
    assert f"keylatch {name}" in "".join(page.partition("Example")[2] for page in pages)


def test_listing_the_commands_loads_no_heavy_library():
    program = (
        "import sys; from keylatch.cli.main import main; main(['--help'], standalone_mode=False);"
        "print({'azure', 'botocore', 'pulumi', 'pydantic'} & set(sys.modules), file=sys.stderr)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr == "set()\n"


def test_a_misspelt_command_gets_the_nearest_one():
    result = run("sumary")
    assert result.exit_code == 2
    assert "Did you mean 'summary'?" in result.stderr


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("summ", "summary"),
        ("summary --fail-on d", "data-loss"),
        ("rehearse --stack p", "prod prod-eu"),
        ("secrets list -C other --stack p", "pilot"),
    ],
)
def test_bash_completes_commands_choices_and_stacks(tmp_path, typed, offered):
    for name in ("Pulumi.yaml", "Pulumi.dev.yaml", "Pulumi.prod.yaml", "Pulumi.prod-eu.yaml"):
        (tmp_path / name).write_text("name: platform\n")
    (tmp_path / "other").mkdir()
    for name in ("Pulumi.yaml", "Pulumi.pilot.yaml"):
        (tmp_path / "other" / name).write_text("name: other\n")
    script = f"""
        eval "$(keylatch completion bash)"
        COMP_WORDS=(keylatch {typed}) COMP_CWORD={len(typed.split())}
        _keylatch_completion keylatch
        echo "${{COMPREPLY[*]}}"
    """
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-c", script], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.stdout.strip() == offered
