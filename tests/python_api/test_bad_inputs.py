"""The stack file and Python refuse the same inputs, each in its own spelling."""

import runpy
from pathlib import Path

import pulumi
import pytest

from keylatch import azure
from keylatch.testing import deploy
from tests.support.stack_files import PLACES

TABLE = [
    pytest.param(row, id=f"{file.stem}: {name}")
    for file in sorted(Path(__file__).with_name("bad_inputs").glob("*.py"))
    for name, row in runpy.run_path(str(file))["ROWS"].items()
]


@pytest.mark.parametrize("row", TABLE)
def test_both_front_ends_refuse(row):
    with pytest.raises(pulumi.RunError) as in_file:
        deploy(PLACES | row.file)
    with pytest.raises(pulumi.RunError) as in_python:
        deploy(lambda: row.python(azure.ResourceGroup("shop", location="eastus2")), config=PLACES)

    assert row.in_file in str(in_file.value)
    assert row.in_python in str(in_python.value)
