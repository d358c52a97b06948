import pytest

from keylatch.cli.starter.files import Source, project_files
from tests.support.github import GitHub


@pytest.fixture
def github():
    with GitHub() as server:
        yield server


@pytest.fixture
def project(tmp_path):
    """As `keylatch init` writes it."""
    for path, content in project_files("platform", Source("")).items():
        (tmp_path / "infra" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "infra" / path).write_bytes(content)
    return tmp_path / "infra"
