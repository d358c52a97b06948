"""A row of the table of bad inputs, which is in tests/python_api/bad_inputs/, one module for each feature."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Bad:
    """One mistake as each front end has it, and a part of what each must answer."""

    file: dict
    """Sections of a stack file."""
    in_file: str
    python: Callable
    """Takes a resource group."""
    in_python: str
