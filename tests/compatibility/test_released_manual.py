"""What each release's manual showed must still run, and its stacks must keep their outputs."""

import json

import pytest

from tests.compatibility.surface import RELEASED, output_paths
from tests.support.manual import snippets
from tests.support.snippets import deploy_yaml, run_python

# `manual.md` has the blocks as they were. `names.md` uses the names that only the text and tables showed.
PAGES = sorted(RELEASED.glob("*/*.md"))


def label(snippet):
    return f"{snippet.page.parent.name}/{snippet}"


@pytest.mark.parametrize("snippet", snippets("python", PAGES), ids=label)
def test_a_released_program_runs(deploy, snippet):
    run_python(deploy, snippet)


@pytest.mark.parametrize("snippet", snippets("yaml", PAGES), ids=label)
def test_a_released_stack_file_deploys_and_keeps_its_outputs(deploy, tmp_path, snippet):
    released = json.loads(snippet.page.with_name("outputs.json").read_bytes())[str(snippet)]
    assert set(released) - set(output_paths(deploy_yaml(deploy, snippet, tmp_path).outputs)) == set()
