"""A Pulumi project on disk, and a copy of it that a rehearsal is free to change."""

import shutil
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

import yaml

from keylatch.stack.stack_file import ProjectFile

_NOT_COPIED = (".git", ".hg", "__pycache__", "node_modules", ".hypothesis")
_LOCATION_KEYS = ("backend", "stackConfigDir")


@dataclass(frozen=True)
class Project:
    file: ProjectFile

    @property
    def folder(self) -> Path:
        return self.file.path.parent

    @property
    def virtualenv(self) -> Path | None:
        """The project's virtual environment, once it has been built."""
        folder = self.folder / self.file.virtualenv_name
        return folder if (folder / "pyvenv.cfg").exists() else None

    def copy_to(self, target: Path) -> None:
        """Copies all but state and tools. The copy shares the virtual environment, and has no backend."""

        def skipped(folder: str, names: list[str]) -> list[str]:
            return [name for name in names if _is_skipped(Path(folder, name), target)]

        shutil.copytree(self.folder, target, ignore=skipped, ignore_dangling_symlinks=True)
        (target / self.file.path.name).unlink()
        manifest = {key: value for key, value in self.file.content.items() if key not in _LOCATION_KEYS}
        # As text, `config` is the former name of `stackConfigDir`.
        if isinstance(manifest.get("config"), str):
            del manifest["config"]
        manifest["runtime"] = {"name": "python", "options": {"virtualenv": ".venv"}}
        plugins = (self.file.content.get("plugins") or {}).get("providers") or []
        manifest["plugins"] = {
            "providers": [
                plugin | {"path": self._path_in_copy(plugin["path"])}
                for plugin in plugins
                if plugin["name"] not in ("azure-native", "aws")
            ]
        }
        (target / "Pulumi.yaml").write_text(yaml.safe_dump(manifest))
        link_virtualenv(target / ".venv", self.virtualenv)
        # A plugin's own PulumiPlugin.yaml names the environment as the project does.
        own_name = self.file.virtualenv_name
        if Path(own_name).name == own_name and not (target / own_name).exists():
            (target / own_name).symlink_to(".venv")

    def _path_in_copy(self, path: str) -> str:
        return str((self.folder / path).resolve()) if path.startswith("..") else path


def link_virtualenv(path: Path, virtualenv: Path | None = None) -> None:
    """Links `path` to `virtualenv`, or else to the environment that this code runs in."""
    if virtualenv or sys.prefix != sys.base_prefix:
        path.symlink_to(virtualenv or sys.prefix)
    else:
        venv.create(path, system_site_packages=True, symlinks=True)


def _is_skipped(path: Path, target: Path) -> bool:
    if path.name in (*_NOT_COPIED, ".venv") or path.name.endswith("_cache") or path == target.parent:
        return True
    if not path.is_dir():
        return not path.is_file()
    is_loop = path.is_symlink() and path.parent.resolve().is_relative_to(path.resolve())
    return is_loop or any((path / marker).exists() for marker in ("pyvenv.cfg", "sandbox.lock"))
