"""A copy of a Pulumi project, which a rehearsal is free to change."""

import shutil
import sys
import venv
from pathlib import Path

import yaml

from keylatch.stack.stack_file import ProjectFile

_NOT_COPIED = (".git", ".hg", "__pycache__", "node_modules", ".hypothesis")
_LOCATION_KEYS = ("backend", "stackConfigDir")


def virtualenv_of(project: ProjectFile) -> Path | None:
    """The project's virtual environment, once it has been built."""
    folder = project.path.parent / project.virtualenv_name
    return folder if (folder / "pyvenv.cfg").exists() else None


def copy_project(project: ProjectFile, target: Path) -> None:
    """Copies all but state and tools. The copy shares the virtual environment, and has no backend."""
    source = project.path.parent

    def skipped(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if _is_skipped(Path(folder, name), target)]

    def in_copy(path: str) -> str:
        return str((source / path).resolve()) if path.startswith("..") else path

    shutil.copytree(source, target, ignore=skipped, ignore_dangling_symlinks=True)
    (target / project.path.name).unlink()
    manifest = {key: value for key, value in project.content.items() if key not in _LOCATION_KEYS}
    # As text, `config` is the former name of `stackConfigDir`.
    if isinstance(manifest.get("config"), str):
        del manifest["config"]
    manifest["runtime"] = {"name": "python", "options": {"virtualenv": ".venv"}}
    plugins = (project.content.get("plugins") or {}).get("providers") or []
    kept = [each for each in plugins if each["name"] not in ("azure-native", "aws")]
    manifest["plugins"] = {"providers": [each | {"path": in_copy(each["path"])} for each in kept]}
    (target / "Pulumi.yaml").write_text(yaml.safe_dump(manifest))
    link_virtualenv(target / ".venv", virtualenv_of(project))
    # A plugin's own PulumiPlugin.yaml names the environment as the project does.
    own_name = project.virtualenv_name
    if Path(own_name).name == own_name and not (target / own_name).exists():
        (target / own_name).symlink_to(".venv")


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
