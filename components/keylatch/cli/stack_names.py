"""Lets a shell complete `--stack` from the project's stack files."""

from pathlib import Path

import click
from click.shell_completion import CompletionItem
from click.types import StringParamType

from keylatch.core.errors import Refusal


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
