"""Sets a container group's tags without a restart, and waits until its containers run."""

import time
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from keylatch.azure.client.arm import Json
from keylatch.azure.client.errors import one_line
from keylatch.azure.client.worker import AzureWorker
from keylatch.azure.container_group.wire import (
    TagsInputs,
    TagsState,
    WrittenGroup,
)
from keylatch.core.wire import GateState
from keylatch.provider.handler import GateHandler, Handler, Observation, Operation
from keylatch.provider.values import Change
from keylatch.provider.waiting import NotYet, Ready

CONTAINER_GROUPS_API = "2023-05-01"


class ContainerGroupTags(AzureWorker, Handler[TagsInputs, TagsState]):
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


class ContainerState:
    """What the instance view shows of one container."""

    def __init__(self, container: Json, *, is_init: bool) -> None:
        view = container["properties"].get("instanceView") or {}
        current, previous = view.get("currentState") or {}, view.get("previousState") or {}
        self.name: str = container["name"]
        self.is_init = is_init
        self.state: str = current.get("state") or "Waiting"
        """Running, Waiting or Terminated."""
        self.detail: str = current.get("detailStatus") or ""
        self.exit_code: int | None = (current if self.state == "Terminated" else previous).get("exitCode")
        """Of its last run that has ended."""
        self.restarts: int = view.get("restartCount") or 0
        self.started: str | None = current.get("startTime")
        self.events = _events(view)

    @property
    def uptime(self) -> float:
        """It is zero after a restart, so that the gate watches for its whole window."""
        if self.restarts or not self.started:
            return 0.0
        return max(0.0, time.time() - datetime.fromisoformat(self.started).timestamp())


# A container may crash once or twice while another starts, and a pull may fail once or twice.
_TRIES = 3
_EVENTS_SHOWN = 3


class ContainersRunningGate(AzureWorker, GateHandler[WrittenGroup]):
    """Passes when each container runs or has exited with 0. Azure reports success even in a crash loop."""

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
        containers = [
            ContainerState(each, is_init=key == "initContainers")
            for key in ("initContainers", "containers")
            for each in group["properties"].get(key) or []
        ]
        for container in containers:
            self._restarts.setdefault(container.name, []).append(container.restarts)
        problems = [
            problem for each in containers if (problem := self._problem(each, policy, inputs.group_id))
        ]
        if final := [problem for problem in problems if problem.patience is not None]:
            return final[0]
        if problems and view.get("state") == "Failed":
            # A share that cannot be mounted, say, is an event of the group and of no container.
            events = _last_events(_events(view))
            return NotYet(f"the group has failed, and {problems[0].seen}{events}", patience=0)
        if problems:
            return problems[0]
        seen = (f"{each.name} {'runs' if each.state == 'Running' else 'has finished'}" for each in containers)
        uptime = min((each.uptime for each in containers if each.state == "Running"), default=0.0)
        return Ready(Observation("proved", ", ".join(seen)), uptime if self._is_new else 0.0)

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
            meant_to_end = "If it is meant to end, set the group's restart policy to `onFailure`"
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


def _events(instance_view: Json) -> list[Json]:
    """The oldest first."""
    return sorted(instance_view.get("events") or [], key=lambda event: event.get("lastTimestamp") or "")


def _failed_pulls(events: Sequence[Json]) -> int:
    """Since the last pull that worked."""
    failures = 0
    for event in events:
        if event.get("name") == "Pulled":
            failures = 0
        elif event.get("name") == "Failed" and "pull" in (event.get("message") or "").lower():
            failures += event.get("count") or 1
    return failures


def _last_events(events: Sequence[Json]) -> str:
    shown = []
    for event in events[-_EVENTS_SHOWN:]:
        message, count = one_line(event.get("message") or "").rstrip("."), event.get("count") or 1
        shown.append(f"{message} (x{count})" if count > 1 else message)
    return f". Last events: {'; '.join(shown)}" if shown else ""
