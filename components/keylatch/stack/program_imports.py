"""Whether a project's program can reach `deploy()`, judged from its imports without running it.

A program that only uses the components owns its config keys. If the imports are unclear, the answer is yes.
"""

import ast
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

_DEPLOYS = "keylatch.environment"
_NEVER_DEPLOY = {*sys.stdlib_module_names, "pulumi", "pulumi_aws", "pulumi_azure_native"}
_IMPORTS_AT_RUN_TIME = {"__import__", "import_module", "exec", "exec_module", "run_module", "run_path"}


def may_call_deploy(main: Path, virtualenv: Path) -> bool:
    """`main` is the program's file, or the folder of its `__main__.py`."""
    entry = main if main.is_file() else main / "__main__.py"
    search = [entry.parent, *virtualenv.glob("lib/python*/site-packages"), virtualenv / "Lib/site-packages"]
    files, seen = [entry], {"keylatch", *sys.builtin_module_names}
    try:
        while files:
            for name in _imports(files.pop()):
                if f"{name}.".startswith(f"{_DEPLOYS}."):
                    return True
                if (package := name.partition(".")[0]) not in seen:
                    seen.add(package)
                    files += _sources(package, search)
    except (OSError, SyntaxError, ValueError, RecursionError, ImportError):
        return True
    return False


def _imports(file: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        match node:
            case ast.Import(names=aliases):
                yield from (alias.name for alias in aliases)
            # A relative import stays in its package, all of which is read.
            case ast.ImportFrom(module=module, names=aliases):
                if not node.level or (file.name == "__main__.py" and node.level == 1):
                    yield from (".".join(filter(None, (module, alias.name))) for alias in aliases)
            case ast.Name(id=name) | ast.Attribute(attr=name) if name in _IMPORTS_AT_RUN_TIME:
                raise ImportError(f"{file} decides at run time what it imports.")
            case ast.Attribute(value=ast.Name(id="keylatch"), attr=name):
                yield f"keylatch.{name}"


def _sources(package: str, search: list[Path]) -> list[Path]:
    own = PathFinder.find_spec(package, [str(search[0])])
    if package in _NEVER_DEPLOY and not (own and own.origin):
        return []
    spec = PathFinder.find_spec(package, list(map(str, search))) or find_spec(package)
    if spec is None:
        raise ImportError(f"{package} is not installed.")
    folders = map(Path, spec.submodule_search_locations or ())
    files = [file for folder in folders for file in folder.rglob("*.py")] or [Path(spec.origin or "")]
    # An installed package can be large, and one that wraps `deploy()` has to name Keylatch.
    return [file for file in files if "site-packages" not in file.parts or b"keylatch" in file.read_bytes()]
