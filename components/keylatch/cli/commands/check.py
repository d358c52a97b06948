from pathlib import Path

import click

from keylatch.cli.stack_options import folder_option, stack_names


@click.command("check")
@click.option(
    "--stack",
    "-s",
    "stacks",
    multiple=True,
    shell_complete=stack_names,
    help="The stack: dev means Pulumi.dev.yaml. Default: every stack.",
)
@folder_option
def command(stacks: tuple[str, ...], folder: Path) -> None:
    """Report every mistake in a stack file, with no engine and no cloud.

    `pulumi preview` refuses the same mistakes in the same words. Nothing is decrypted, so what a secret
    holds is checked only there.

    \b
    Examples:
      keylatch check --stack dev
      keylatch check -C infra
    """
    from keylatch.core.errors import Refusal
    from keylatch.core.names import cut
    from keylatch.stack.load import load_stack
    from keylatch.stack.stack_file import ProjectFile

    project = ProjectFile.at(folder)
    files = [*map(project.stack_file, stacks)] or [*project.stack_files.values()]
    if not files:
        raise Refusal(f"The project has no stack file. Write Pulumi.dev{project.path.suffix}.")
    if not project.has_sections:
        click.echo(f"The program never calls deploy(), so the keys of {project.name} are not checked.")
    refused = []
    for file in files:
        try:
            warnings = load_stack(project.config_with(file)).warnings
        except Refusal as refusal:
            if len(files) == 1:
                raise
            click.echo(f"{file.name}: {cut(str(refusal))}\n", err=True)
            refused.append(file.name)
        else:
            for warning in warnings:
                click.echo(f"warning: {warning}", err=True)
            click.echo(f"{file.name} has no mistakes.")
    if refused:
        raise Refusal(f"There are mistakes in {', '.join(refused)}.")
