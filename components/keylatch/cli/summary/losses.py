"""The changes that lose data, keep it for a shorter time, or cut off all who use something."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from keylatch.cli.summary.markdown import code, series
from keylatch.cli.summary.preview import State, Step
from keylatch.core.engine_formats import UNKNOWN
from keylatch.core.facts import Retention, TypeFacts, facts_of

# A preview made with --show-secrets marks no secret, so a value is shown only where it cannot be one.
_PLAIN = frozenset(
    {
        *("name", "location", "region", "kind", "version", "charset", "collation"),
        *("customerMasterKeySpec", "keySpec", "keyUsage", "multiRegion"),
        *("resourceGroupName", "resourceName", "accountName", "containerName", "databaseName"),
        *("registryName", "serverName", "shareName", "vaultName", "workspaceName"),
    }
)


def data_losses(steps: Sequence[Step]) -> list[str]:
    return [*_removals(steps, lambda facts: facts.data_loss), *_shortened_retentions(steps)]


def cut_offs(steps: Sequence[Step]) -> list[str]:
    """Identities that are deleted, and keys and secrets that are switched off."""
    disabled = (
        f"{_subject(step)} is **disabled**. Nobody can use it."
        for step in steps
        if facts_of(step.type).data_loss and _is_disabled(step)
    )
    return [*_removals(steps, lambda facts: facts.access_loss), *disabled]


def _subject(step: Step) -> str:
    noun = facts_of(step.type).noun
    # A name that ends in a hyphen gets the provider's suffix.
    return f"{noun[:1].upper()}{noun[1:]} {code(step.name.removesuffix('-'))}"


def _removals(changes: Iterable[Step], loss_of: Callable[[TypeFacts], str]) -> Iterator[str]:
    for step in changes:
        old, loss = step.old_state or State(), loss_of(facts_of(step.type))
        if loss and step.op in ("delete", "replace") and not old.retain_on_delete:
            outcome = "**deleted**" if step.op == "delete" else f"**replaced**{_because(step, old)}"
            yield f"{_subject(step)} is {outcome}. {loss}"


def _because(step: Step, old: State) -> str:
    causes = [f"{code(path)} {_edit(path, old.value(path), step.state.value(path))}" for path in step.causes]
    return f", because {series(causes, most=8)}" if causes else ", though no property of its own forces that"


def _edit(path: str, old: object, new: object) -> str:
    if new == UNKNOWN:
        return "is not known until `up`"
    if path not in _PLAIN or not all(isinstance(value, str | bool) for value in (old, new)):
        return "changes"
    before, after = (str(value).lower() if isinstance(value, bool) else str(value) for value in (old, new))
    return f"changes from {code(before)} to {code(after)}"


def _is_disabled(step: Step) -> bool:
    old = step.old_state
    return step.op == "update" and any(
        old is not None and old.value(flag) is not False and step.state.value(flag) is False
        for flag in ("enabled", "isEnabled")
    )


def _shortened_retentions(changes: Iterable[Step]) -> Iterator[str]:
    for step in changes:
        if step.op != "update" or step.old_state is None:
            continue
        for kept in facts_of(step.type).retentions:
            old, new = _days(kept, step.old_state), _days(kept, step.state)
            if not isinstance(old, int | float):
                continue
            subject = f"{code(step.name.removesuffix('-'))} keeps {kept.what} for"
            if new == UNKNOWN:
                yield f"{subject} a time that only `up` knows, which **may be shorter** than {old:g} days."
            elif isinstance(new, int | float) and new < old:
                yield f"{subject} a **shorter** time: {new:g} days in place of {old:g}. {kept.loss}"


def _days(retention: Retention, state: State) -> object:
    if retention.switch and state.value(retention.switch) is False:
        return 0
    found = state.value(retention.path)
    return retention.default if found is None else found
