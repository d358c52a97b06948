"""The options that choose a stack, and the shell's completion of its name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem
from click.types import StringParamType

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


def stack_options(*, required: bool = True) -> Callable[[CommandT], CommandT]:
    """Adds the arguments `stack` and `folder`, spelt as Pulumi spells them."""
    stack = click.option(
        "--stack",
        "-s",
        required=required,
        envvar="PULUMI_STACK",
        show_envvar=True,
        help="The stack: dev means Pulumi.dev.yaml.",
    )
    return lambda command: stack(folder_option(command))


class _StackName(StringParamType):
    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        from keylatch.stack.stack_file import ProjectFile

        try:
            stacks = ProjectFile.at(Path.cwd()).stack_files
        except Refusal:
            return []
        return [CompletionItem(stack) for stack in sorted(stacks) if stack.startswith(incomplete)]


def complete_stack_names(command: click.Command) -> None:
    for parameter in command.params:
        if "--stack" in parameter.opts and parameter.type is click.STRING:
            parameter.type = _StackName()
    for inner in command.commands.values() if isinstance(command, click.Group) else ():
        complete_stack_names(inner)
