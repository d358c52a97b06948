"""A fresh sandbox, and a project in it."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from keylatch.cli.rehearsal.pacing import plugin_settings
from keylatch_sandbox.session import Sandbox
from keylatch_sandbox.weather import Weather
from tests.support.engine import EngineProject

REAL_CLOUD_DEFAULTS = dict.fromkeys(plugin_settings(Weather()))
"""Config that takes the sandbox's short `keylatch:*` settings out again."""


@contextlib.contextmanager
def fresh_sandbox(weather: Weather) -> Iterator[Sandbox]:
    with (
        tempfile.TemporaryDirectory(prefix="keylatch-benchmark-") as folder,
        Sandbox(Path(folder, "sandbox"), weather) as sandbox,
    ):
        yield sandbox


def project_in(sandbox: Sandbox, **contents: Any) -> EngineProject:
    return EngineProject(sandbox.folder.with_name("project"), sandbox, **contents)
