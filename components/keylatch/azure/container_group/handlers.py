"""Sets a container group's tags without a restart, and waits until its containers run."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from keylatch.azure.client.arm import Json
from keylatch.azure.client.errors import one_line
from keylatch.azure.client.worker import AzureWorker
from keylatch.azure.container_group.wire import (
    CONTAINER_GROUP_TAGS,
    RUNNING_GATE,
    TagsInputs,
    TagsState,
    WrittenGroup,
)
from keylatch.core.wire import GateState
from keylatch.provider.handler import GateHandler, Handler, Observation, Operation
from keylatch.provider.values import Change
from keylatch.provider.waiting import NotYet, Ready

CONTAINER_GROUPS_API = "2023-05-01"


@dataclass(frozen=True)
class Event:
    name: str
    message: str
    count: int

    def __str__(self) -> str:
        return self.message.rstrip(".") + (f" (x{self.count})" if self.count > 1 else "")


@dataclass(frozen=True)
class ContainerState:
    name: str
    is_init: bool
    state: str
    """Running, Waiting or Terminated."""
    detail: str
    exit_code: int | None
    """Of its last run that has ended."""
    restarts: int
    started: float | None
    """The epoch time at which it began, if it runs."""
    events: Sequence[Event]
    """The oldest first."""

    @classmethod
    def all_in(cls, group: Json) -> "list[ContainerState]":
        """In the order in which they start."""
        return [
            cls._of(container, is_init=key == "initContainers")
            for key in ("initContainers", "containers")
            for container in group["properties"].get(key) or []
        ]

    @classmethod
    def _of(cls, container: Json, *, is_init: bool) -> "ContainerState":
        view = container["properties"].get("instanceView") or {}
        current, previous = view.get("currentState") or {}, view.get("previousState") or {}
        state = current.get("state") or "Waiting"
        started = current.get("startTime") if state == "Running" else None
        return cls(
            container["name"],
            is_init,
            state,
            current.get("detailStatus") or "",
            (current if state == "Terminated" else previous).get("exitCode"),
            view.get("restartCount") or 0,
            datetime.fromisoformat(started).timestamp() if started else None,
            events_in(view),
        )


def events_in(instance_view: Json) -> list[Event]:
    events = sorted(instance_view.get("events") or [], key=lambda event: event.get("lastTimestamp") or "")
    return [
        Event(each.get("name") or "", one_line(each.get("message") or ""), each.get("count") or 1)
        for each in events
    ]


class ContainerGroupTags(AzureWorker, Handler[TagsInputs, TagsState]):
    type = CONTAINER_GROUP_TAGS

    def create(self, inputs: TagsInputs) -> TagsState:
        self.attempt("the tags to be set", lambda: self._set(inputs, ()))
        return TagsState()

    def update(self, inputs: TagsInputs, old_inputs: TagsInputs, state: TagsState) -> TagsState:
        self.attempt("the tags to be set", lambda: self._set(inputs, old_inputs.tags))
        return TagsState(removals=_removals(state, old_inputs.tags, inputs.tags))

    def preview(self, change: Change, state: TagsState | None) -> Mapping[str, int]:
        return {"removals": _removals(state, change.old("tags"), change.new("tags")) if state else 0}

    def drift(self, inputs: TagsInputs, state: TagsState) -> str | None:
        group = self.azure.arm.find(inputs.group_id, CONTAINER_GROUPS_API) or {}
        return None if inputs.tags.items() <= (group.get("tags") or {}).items() else "its tags were changed"

    def _set(self, inputs: TagsInputs, earlier: Collection[str]) -> None:
        arm = self.azure.arm
        found = arm.get(inputs.group_id, CONTAINER_GROUPS_API).get("tags") or {}
        # Others' tags stay, such as those of an Azure Policy. Azure ignores the letter case of their names.
        ours = {name.lower() for name in (*earlier, *inputs.tags)}
        wanted = {name: value for name, value in found.items() if name.lower() not in ours} | inputs.tags
        if wanted != found:
            arm.request("PATCH", inputs.group_id, CONTAINER_GROUPS_API, {"tags": wanted})


def _removals(state: TagsState, earlier: Collection[str], names: Collection[str]) -> int:
    return state.removals + any(name not in names for name in earlier)


# A container may crash once or twice while another starts, and a pull may fail once or twice.
_TRIES = 3

_EVENTS_SHOWN = 3


class ContainersRunningGate(AzureWorker, GateHandler[WrittenGroup]):
    """Passes when each container runs or has exited with 0. Azure reports success even in a crash loop."""

    type = RUNNING_GATE

    def __init__(self, operation: Operation) -> None:
        super().__init__(operation)
        self._restarts: dict[str, list[int]] = {}
        self._is_new = True

    def update(self, inputs: WrittenGroup, old_inputs: WrittenGroup, state: GateState) -> GateState:
        """What runs just after an update may be the old containers, so their age shows nothing."""
        self._is_new = False
        return super().update(inputs, old_inputs, state)

    def goal(self, inputs: WrittenGroup) -> str:
        return f"the containers of {inputs.group_id.rpartition('/')[2]} to run"

    def probe(self, inputs: WrittenGroup) -> Ready[Observation] | NotYet:
        group = self.azure.arm.find(inputs.group_id, CONTAINER_GROUPS_API)
        if group is None:
            return NotYet("there is no such group", "Run `pulumi up --refresh`", patience=self.timing.settle)
        view = group["properties"].get("instanceView") or {}
        if view.get("state") == "Stopped":
            return NotYet(
                "the group is stopped", f"Run `az container start --ids {inputs.group_id}`", patience=0
            )

        policy = group["properties"].get("restartPolicy") or "Always"
        containers = ContainerState.all_in(group)
        for container in containers:
            self._restarts.setdefault(container.name, []).append(container.restarts)
        problems = [
            problem for each in containers if (problem := self._problem(each, policy, inputs.group_id))
        ]
        if final := [problem for problem in problems if problem.patience is not None]:
            return final[0]
        if problems and view.get("state") == "Failed":
            # A share that cannot be mounted, say, is an event of the group and of no container.
            return NotYet(
                f"the group has failed, and {problems[0].seen}{_last_events(events_in(view))}", patience=0
            )
        if problems:
            return problems[0]
        seen = (f"{each.name} {'runs' if each.state == 'Running' else 'has finished'}" for each in containers)
        return Ready(Observation("proved", ", ".join(seen)), _uptime(containers) if self._is_new else 0.0)

    def _problem(self, container: ContainerState, policy: str, group_id: str) -> NotYet | None:
        """Why the container is not ready. With a patience of zero, the gate fails at once."""
        counts = self._restarts[container.name]
        has_ended = container.state == "Terminated"
        if has_ended and container.exit_code == 0 and (container.is_init or policy != "Always"):
            return None
        who, events = f"the container {container.name}", _last_events(container.events)
        logs = f"See `az container logs --ids {group_id} --container-name {container.name}`"
        status = f"last exit status {container.exit_code}"

        if has_ended and policy == "Never":
            return NotYet(f"{who} exited with status {container.exit_code}{events}", logs, patience=0)
        backs_off = "CrashLoopBackOff" in container.detail and container.restarts >= _TRIES
        if backs_off or counts[-1] - counts[0] >= _TRIES:
            seen = f"{who} is in a crash loop: {container.restarts} restarts, {status}"
            meant_to_end = "If it is meant to end, set `restartPolicy: onFailure`"
            return NotYet(seen + events, meant_to_end if container.exit_code == 0 else logs, patience=0)
        if container.state == "Waiting" and _failed_pulls(container.events) >= _TRIES:
            advice = "Check the image's name and tag, the log-in to its registry, and the subnet's egress"
            return NotYet(f"{who} cannot pull its image{events}", advice, patience=0)

        if container.state != "Running" or container.is_init:
            return NotYet(f"{who} is {container.state.lower()}{events}", logs)
        # A container also runs between two crashes.
        if len(set(counts[-2:])) > 1:
            return NotYet(f"{who} has just restarted{events}", logs)
        return None


def _uptime(containers: Sequence[ContainerState]) -> float:
    """Of the container that started last. It is zero after a restart, so the whole window is watched."""
    now = time.time()
    running = [each for each in containers if each.state == "Running"]
    ages = (0.0 if each.restarts or each.started is None else now - each.started for each in running)
    return max(0.0, min(ages, default=0.0))


def _failed_pulls(events: Sequence[Event]) -> int:
    """Since the last pull that worked."""
    failures = 0
    for event in events:
        if event.name == "Pulled":
            failures = 0
        elif event.name == "Failed" and "pull" in event.message.lower():
            failures += event.count
    return failures


def _last_events(events: Sequence[Event]) -> str:
    return f". Last events: {'; '.join(map(str, events[-_EVENTS_SHOWN:]))}" if events else ""
