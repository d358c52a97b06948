"""Writes secrets, after checking every value that the write would replace."""

import sys
from collections.abc import Sequence
from typing import Any, Literal

import click

from keylatch.azure.vault.object_spec import MOST_SECRET_BYTES
from keylatch.cli.secrets.entries import Entry, decoded, too_large
from keylatch.cli.secrets.store import SecretStore, Stored
from keylatch.core.errors import Failure, Refusal
from keylatch.core.ownership import OwnershipTags

Existing = Literal["refuse", "overwrite", "keep"]


def write_all(
    store: SecretStore,
    entries: Sequence[Entry],
    existing: Existing,
    *,
    dry_run: bool = False,
    **properties: Any,
) -> None:
    """Prints a line for each secret. A value that is already there gets no new version."""
    plan = [*zip(entries, store.each(store.writable, [entry.name for entry in entries]), strict=True)]
    taken = [entry.name for entry, found in plan if found and found.value != entry.value]
    if taken and existing == "refuse":
        raise Failure(
            f"Nothing was written: the vault {store.name} holds another value for {', '.join(taken)}. "
            "Add --overwrite to make a new version, or --keep-existing to leave what is there."
        )
    sets_properties = any(value is not None for value in properties.values())

    def write(step: tuple[Entry, Stored | None]) -> None:
        entry, found = step
        if found and found.value == entry.value and not sets_properties:
            outcome = "unchanged"
        elif found and existing == "keep":
            outcome = "kept"
        elif dry_run:
            outcome = "would update" if found else "would create"
        else:
            store.write(entry, found, **properties)
            outcome = "updated" if found else "created"
            if found and (owner := OwnershipTags.in_tags(found.about.tags)):
                click.echo(
                    f"warning: The stack {owner.stack} declares {entry.name}. "
                    "If it does so with `fromConfig`, a later `pulumi up` puts that value back.",
                    err=True,
                )
        click.echo(f"{outcome} {entry.name}")

    store.each(write, plan)


def typed_value(name: str, *, raw: bool) -> str:
    """From a prompt that does not echo, or from stdin."""
    if sys.stdin.isatty():
        return str(click.prompt(f"Value of {name}", hide_input=True, confirmation_prompt=True, err=True))
    # Room for UTF-32 and its byte order mark.
    most = 4 * (MOST_SECRET_BYTES + 3)
    saved = sys.stdin.buffer.read(most + 1)
    if len(saved) > most:
        raise too_large()
    value = saved.decode(errors="surrogateescape") if raw else _without_line_end(decoded(saved))
    if not value and not raw:
        raise Refusal("Stdin is empty: check the command before the pipe. --raw stores an empty value.")
    return value


def _without_line_end(text: str) -> str:
    """`echo` adds one to a password. Text of several lines, such as PEM, needs its last."""
    line = text.removesuffix("\n").removesuffix("\r")
    return text if "\n" in line else line
