"""The options with which a command is pointed at a stack."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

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
