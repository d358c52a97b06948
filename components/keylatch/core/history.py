"""What a stack remembers from run to run: its entries' names, what things were made with, and deletions."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

import pulumi

from keylatch.core.entry_names import Names
from keylatch.core.guard_facts import NEW
from keylatch.core.ownership import STACK_TAG, digest
from keylatch.core.state import Deployed, State
from keylatch.core.wire import HISTORY, HISTORY_NAME, Deletion, GuardedFacts, GuardInputs, HistoryOutputs


class History:
    def __init__(self, state: State) -> None:
        found = next((each for each in state.named(HISTORY_NAME) if each.type == HISTORY), None)
        stored = HistoryOutputs.model_validate(found.outputs if found else {})
        self._is_stored = bool(stored.stack)
        self.stack = stored.stack or _stack_in_tags(state) or f"{pulumi.get_project()}/{pulumi.get_stack()}"
        """As `project/stack`, from before any `pulumi stack rename`."""
        self.names = Names(state, stored.entries if self._is_stored else None)
        self._facts = {key: each for key, each in stored.facts.items() if state.named(key.partition("::")[2])}
        deployed, now = {str(each.outputs.get("arn") or each.id) for each in state}, datetime.now(UTC)
        self.deletions = [
            each for each in stored.deletions if each.until > now and each.address not in deployed
        ]

    def made_with(
        self, key: str, deployed: Deployed | None, in_guard: GuardInputs | None
    ) -> GuardInputs | None:
        """The facts of a deployed thing. `in_guard` are those that its guard's resource last stored.

        That resource is written before the thing, which may then fail, and `up --target` passes over it. So
        what the last run declared counts only if the thing shows that it was applied.
        """
        known = self._facts.get(key)
        if deployed is None or known is None or in_guard is None:
            return in_guard if deployed else None
        before, declared = known.before or known.declared, known.declared
        # Leaving a setting out may change nothing in the cloud, and so leave no trace in the thing.
        unset = {
            fact: ""
            for fact, now in declared.identifying.items()
            if now == "" == in_guard.identifying.get(fact)
        }
        identifying = (
            declared.identifying if known.instance != _instance(deployed) else before.identifying | unset
        )
        permanent = declared.permanent if known.inputs != _inputs(deployed) else before.permanent
        return GuardInputs(
            identifying=_with_ids(identifying, in_guard.identifying),
            permanent=_with_ids(permanent, in_guard.permanent),
        )

    def note_facts(
        self, key: str, deployed: Deployed | None, before: GuardInputs | None, declared: GuardInputs
    ) -> None:
        marks = {"instance": _instance(deployed), "inputs": _inputs(deployed)} if deployed else {}
        self._facts[key] = GuardedFacts(before=before, declared=declared, **marks)

    def deletion_of(self, kind: str, names: Iterable[str]) -> Deletion | None:
        """The latest that can still be undone."""
        wanted = set(names)
        found = (each for each in self.deletions[::-1] if each.kind == kind and wanted & {*each.names})
        return next(found, None)

    def save(self) -> None:
        """In a component's outputs, which take no plugin to store, and show as no change in a preview."""
        if (entries := self.names.to_store()) or self._is_stored:
            outputs = HistoryOutputs(
                stack=self.stack, entries=entries, facts=self._facts, deletions=self.deletions
            )
            pulumi.ComponentResource(HISTORY, HISTORY_NAME).register_outputs(outputs.to_wire())


def _instance(deployed: Deployed) -> str:
    """Changes when it is replaced, even under the same id. A component stands for what it looked up."""
    return digest([deployed.id, deployed.created] if deployed.id else deployed.outputs)


def _inputs(deployed: Deployed) -> str:
    return digest([_instance(deployed), deployed.inputs])


def _with_ids(facts: Mapping[str, str], in_guard: Mapping[str, str]) -> dict[str, str]:
    """The guard's resource has what was not known ahead of the run, and any fact that a release has added."""
    return {**in_guard, **{fact: value for fact, value in facts.items() if value != NEW}}


def _stack_in_tags(state: State) -> str | None:
    tags = (each.inputs.get("tags") for each in state if each.parent_type.startswith("keylatch:"))
    return next((each[STACK_TAG] for each in tags if isinstance(each, dict) and STACK_TAG in each), None)
