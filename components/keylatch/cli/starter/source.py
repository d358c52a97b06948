"""Where a new project gets Keylatch. It is on no index, so its bare name would install a stranger's code."""

import importlib.metadata
import json
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from keylatch.core.errors import Refusal

_FORMS = "a git URL such as git+https://github.com/OWNER/keylatch@TAG, a wheel, or a checkout's folder"


@dataclass(frozen=True)
class Source:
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
        # The URL is left out of these messages, since it could hold a token.
        if not re.fullmatch(r"((git\+)?(https|file)|git\+ssh)://[!-~]+", place):
            raise Refusal(f"Keylatch cannot be installed from that URL. Give --source: {_FORMS}.")
        if re.match(r"(git\+)?https://(?!\$\{\w+\}(:\$\{\w+\})?@)[^/]*@", place):
            raise Refusal(
                "That URL holds a credential, which requirements.txt would give away. Leave it out, "
                "or name a variable that pip fills in: git+https://${TOKEN}@github.com/OWNER/keylatch."
            )
        if place.startswith("file:///"):
            return cls._on_disk(Path(url2pathname(urlsplit(place).path)))
        # The pip that comes with Python 3.11 takes no git URL without a host.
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
