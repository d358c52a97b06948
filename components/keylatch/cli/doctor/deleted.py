"""The stack's KMS keys and vaults that were deleted, and can still be recovered."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from keylatch.aws.kms import facts as kms_facts
from keylatch.aws.kms.rules import DEFAULT_DESCRIPTION, recovery_command
from keylatch.aws.kms.spec import KMS_KEYS
from keylatch.azure.vault.spec import VAULTS
from keylatch.cli.doctor.findings import Finding, problem, warning
from keylatch.cli.doctor.state import State
from keylatch.core.ownership import STACK_TAG
from keylatch.core.references import ArmId
from keylatch.stack.model import Stack

Json = Mapping[str, Any]


def deleted_key(key: Json, stack: Stack, state: State) -> Finding:
    """`key` is as DescribeKey gives it."""
    arn, date = key["Arn"], key.get("DeletionDate")
    seen = f"This stack's key {arn} is pending deletion" + (f", on {date:%Y-%m-%d}." if date else ".")
    fix = f"If anything that it encrypted is still needed: {recovery_command(arn)}"
    if (names := state.names_of_deleted(arn)) is not None:
        had = {each.removeprefix("alias/") for each in names}
        again = [
            entry
            for entry, settings in stack[KMS_KEYS].items()
            if had & {entry, *(each.removeprefix("alias/") for each in settings.aliases or ())}
        ]
        doubt = "has its name or alias"
    else:
        again, doubt = (
            [*_newer_similar_entries(key, stack, state)],
            "is newer and has the same description and spec",
        )
    if adopting := [entry for entry, settings in stack[KMS_KEYS].items() if settings.adopt == arn]:
        return problem(f"{seen} The entry {adopting[0]} adopts it.", fix)
    if again:
        return problem(f"{seen} The entry {again[0]} {doubt}, and cannot decrypt what it encrypted.", fix)
    return warning(seen, fix)


def _newer_similar_entries(key: Json, stack: Stack, state: State) -> Iterator[str]:
    """Without a history, nothing says which entry a key was: KMS drops its aliases, and no tag names it."""
    if not state.began_before(key["CreationDate"]):
        return
    for entry, settings in stack[KMS_KEYS].items():
        made = state.entry_created(kms_facts.FACTS.component, entry)
        is_similar = (settings.description or DEFAULT_DESCRIPTION, settings.spec) == (
            key.get("Description"),
            key["KeySpec"],
        )
        if is_similar and not settings.adopt and (made is None or made > key["CreationDate"]):
            yield entry


def deleted_vaults(listed: Sequence[Json], stack: Stack, state: State, tag: str) -> Iterator[Finding]:
    """`listed` are the subscription's soft-deleted vaults."""
    # One whose name the stack file claims, or that is still in state, is reported with its entry.
    claimed = {settings.name.lower() for settings in stack[VAULTS].values() if settings.name}
    for vault in listed:
        name, about = vault["name"], vault["properties"]
        names = state.names_of_deleted(about["vaultId"])
        is_ours = names is not None or (about.get("tags") or {}).get(STACK_TAG) == tag
        if not is_ours or name.lower() in claimed or about["vaultId"].lower() in state.ids():
            continue
        # What a destroy deleted is expected to be followed by a new vault.
        if names is None and state.began_before(datetime.fromisoformat(about["deletionDate"])):
            names = [re.sub("[0-9a-f]{8}$", "", name)]
        former_id = ArmId.split(about["vaultId"])
        seen = f"This stack's vault {name} is soft-deleted, until {about['scheduledPurgeDate'][:10]}."
        fix = (
            f"If its contents are still needed, and the resource group {former_id.resource_group} exists: "
            f"az keyvault recover --name {name} --subscription {former_id.subscription}"
        )
        if again := [entry for entry in stack[VAULTS] if entry in (names or ())]:
            yield problem(f"{seen} The entry {again[0]} has its name, and not its keys and secrets.", fix)
        else:
            yield warning(seen, fix)
