"""Runs another program, with secrets in its environment.

The process is replaced and not wrapped, so signals and the exit status are the program's own.
"""

import errno
import os
import re
import shutil
import signal
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NoReturn

import click

from keylatch.cli.secrets.entries import VARIABLE, secret_name
from keylatch.cli.secrets.store import SecretStore, Stored
from keylatch.core.errors import Failure, Refusal
from keylatch.core.times import format_time

# Well-known variables that decide what code runs. Whoever writes a secret must not be able to set them.
_CHOOSES_CODE = re.compile(
    r"PATH|HOME|SHELL|IFS|ENV|BASH_ENV|SHELLOPTS|PS4|ZDOTDIR|GCONV_PATH|LD_(PRELOAD|AUDIT|LIBRARY_PATH)|DYLD_.*"
    r"|PYTHON(PATH|HOME|STARTUP|WARNINGS)|NODE_(OPTIONS|PATH)|PERL5(OPT|LIB)|RUBY(OPT|LIB)"
    r"|JAVA_TOOL_OPTIONS|_JAVA_OPTIONS|JDK_JAVA_OPTIONS|DOTNET_STARTUP_HOOKS|GIT_(SSH|SSH_COMMAND|ASKPASS)"
)

Choice = tuple[str | None, str]
"""The variable, if one was named, and the secret."""


def parse_choice(typed: str) -> Choice:
    variable, equals, name = typed.rpartition("=")
    if equals and not VARIABLE.fullmatch(variable):
        raise Refusal(
            "--secret takes NAME or VARIABLE=NAME, with letters, digits and underscores in VARIABLE."
        )
    return variable or None, secret_name(name)


def find_program(word: str) -> str:
    if program := shutil.which(word):
        return program
    raise Refusal(f"Cannot run {word!r}. Give a program on PATH, or the path of an executable file.")


def variables_of(store: SecretStore, choices: Sequence[Choice]) -> dict[str, str]:
    """Without choices: every secret that is enabled, and is not a certificate's private key."""
    chosen = choices or [
        (None, each.name) for each in store.listed() if each.about.enabled and not each.about.managed
    ]
    variables: dict[str, str] = {}
    sources: dict[str, str] = {}
    secrets = store.each(store.read, [name for _, name in chosen])
    for (named, _), (secret, value) in zip(chosen, secrets, strict=True):
        variable = named or secret.variable
        choose = "Choose the secrets with --secret VARIABLE=NAME."
        if not named and _CHOOSES_CODE.fullmatch(variable):
            raise Failure(
                f"The secret {secret.name} would set {variable}, which decides what code runs. {choose}"
            )
        if sources.setdefault(variable, secret.name) != secret.name:
            raise Failure(f"Both {sources[variable]} and {secret.name} would set {variable}. {choose}")
        if "\0" in value:
            raise Failure(f"The secret {secret.name} holds a NUL, which no variable can. {choose}")
        warn_if_out_of_date(secret)
        variables[variable] = value
    if not variables:
        click.echo(f"warning: The vault {store.name} has no secrets to pass on.", err=True)
    return variables


def warn_if_out_of_date(secret: Stored) -> None:
    """Key Vault returns a secret even if it has expired or is not valid yet."""
    about, now = secret.about, datetime.now(UTC)
    if about.expires and about.expires <= now:
        click.echo(f"warning: The secret {secret.name} expired at {format_time(about.expires)}.", err=True)
    if about.not_before and about.not_before > now:
        click.echo(
            f"warning: The secret {secret.name} is valid from {format_time(about.not_before)}.", err=True
        )


def exec_with_secrets(program: str, words: Sequence[str], variables: dict[str, str]) -> NoReturn:
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    environment = {**os.environb, **{name.encode(): value.encode() for name, value in variables.items()}}
    try:
        os.execve(program, [*words], environment)
    except OSError as error:
        fixes = {errno.E2BIG: " Choose fewer secrets with --secret.", errno.ENOEXEC: " Give it a #! line."}
        raise Failure(f"Cannot run {program}: {error.strerror}.{fixes.get(error.errno or 0, '')}") from None
