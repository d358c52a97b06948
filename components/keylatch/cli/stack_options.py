"""The options that choose a stack, and the shell's completion of its name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from keylatch.core.errors import Refusal

CommandT = TypeVar("CommandT", bound=Callable[..., Any])

folder_option = click.option(
    "--cwd",
    "-C",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The project's folder. Default: the current one.",
)


def stack_names(context: click.Context, parameter: click.Parameter, incomplete: str) -> list[str]:
    """What a shell offers for `--stack`."""
    from keylatch.stack.stack_file import ProjectFile

    try:
        stacks = ProjectFile.at(context.params.get("folder") or Path.cwd()).stack_files
    except Refusal:
        return []
    return [stack for stack in sorted(stacks) if stack.startswith(incomplete)]


def stack_options(*, required: bool = True) -> Callable[[CommandT], CommandT]:
    """Adds the arguments `stack` and `folder`, spelt as Pulumi spells them."""
    stack = click.option(
        "--stack",
        "-s",
        required=required,
        envvar="PULUMI_STACK",
        show_envvar=True,
        shell_complete=stack_names,
        help="The stack: dev means Pulumi.dev.yaml.",
    )
    return lambda command: stack(folder_option(command))
