"""The files of a new project, and where it installs Keylatch from."""

import importlib.metadata
import json
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from keylatch.core.errors import Refusal
from keylatch.stack.json_schema import stack_schema

_TEMPLATES = Path(__file__).with_name("templates")
_FORMS = "a git URL such as git+https://github.com/OWNER/keylatch@TAG, a wheel, or a checkout's folder"


@dataclass(frozen=True)
class Source:
    """Keylatch is not on PyPI, so installing it by name alone would install someone else's code."""

    requirement: str
    files: dict[Path, bytes] = field(default_factory=dict)
    """What the requirement needs in the project."""
    is_portable: bool = True
    """Whether another machine can install it."""

    @classmethod
    def installed(cls) -> "Source":
        """From what the installer recorded (PEP 610), with a git URL pinned to its commit."""
        recorded = importlib.metadata.distribution("keylatch").read_text("direct_url.json")
        if recorded is None:
            raise Refusal(f"Nothing records where Keylatch was installed from. Give --source: {_FORMS}.")
        origin = json.loads(recorded)
        url = origin["url"]
        if vcs := origin.get("vcs_info"):
            url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
        return cls.at(f"{url}#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else url)

    @classmethod
    def at(cls, place: str) -> "Source":
        if "://" not in place:
            return cls._on_disk(Path(place))
        # The URL is left out of these messages, since it could contain a token.
        if not re.fullmatch(r"((git\+)?(https|file)|git\+ssh)://[!-~]+", place):
            raise Refusal(f"Keylatch cannot be installed from that URL. Give --source: {_FORMS}.")
        if re.match(r"(git\+)?https://(?!\$\{\w+\}(:\$\{\w+\})?@)[^/]*@", place):
            raise Refusal(
                "That URL contains a credential, which requirements.txt would expose. Leave it out, "
                "or name a variable that pip fills in: git+https://${TOKEN}@github.com/OWNER/keylatch."
            )
        if place.startswith("file:///"):
            return cls._on_disk(Path(url2pathname(urlsplit(place).path)))
        # The pip that comes with Python 3.11 does not accept a git URL without a host.
        url = re.sub(r"^git\+file:///", "git+file://localhost/", place)
        return cls(f"keylatch[sandbox] @ {url}", is_portable="file:" not in url.partition("/")[0])

    @classmethod
    def _on_disk(cls, path: Path) -> "Source":
        try:
            if (path / "pyproject.toml").is_file():
                return cls(f"keylatch[sandbox] @ {path.resolve().as_uri()}", is_portable=False)
            if re.fullmatch(r"keylatch-[\w.+!-]+\.whl", path.name) and zipfile.is_zipfile(path):
                copy = Path("vendor", path.name)
                return cls(f"./{copy.as_posix()}[sandbox]", {copy: path.read_bytes()})
        except OSError as error:
            raise Refusal(f"Cannot read {path}: {error.strerror}. Give --source: {_FORMS}.") from None
        raise Refusal(f"There is no wheel or checkout of Keylatch at {path}. Give --source: {_FORMS}.")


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
