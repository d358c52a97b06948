"""The running gate, and the step that keeps a group's tags."""

import itertools
import time

import pytest

from keylatch.azure.container_group.wire import CONTAINER_GROUP_TAGS, RUNNING_GATE
from keylatch.core.errors import Failure
from keylatch_sandbox.azure.messages import timestamp
from tests.support.container_groups import container, group_body


def exits(code):
    return {"command": ["sh", "-c", f"exit {code}"]}


def deployed(plugin, body):
    group = f"/subscriptions/{plugin.azure.subscription_id}/resourceGroups/shop"
    plugin.azure.arm("PUT", group, {"location": "eastus2"})
    made = plugin.azure.arm("PUT", f"{group}/providers/Microsoft.ContainerInstance/containerGroups/web", body)
    return RUNNING_GATE.inputs(group_id=made["id"], revision="1")


def test_the_gate_waits_for_containers_that_start_late(make_plugin):
    plugin = make_plugin(container_start=1)
    inputs = deployed(plugin, group_body(container("api"), initContainers=[container("migrate", cpu=None)]))

    state = plugin.handler(RUNNING_GATE).create(inputs)

    assert time.time() >= plugin.azure.world.find(inputs.group_id).notes["started"]
    assert (state.evidence, state.detail) == ("proved", "migrate has finished, api runs")


@pytest.mark.parametrize("policy", ["Never", "OnFailure"])
def test_a_job_that_ended_well_passes(make_plugin, policy):
    plugin = make_plugin()
    inputs = deployed(plugin, group_body(container("job", **exits(0)), restartPolicy=policy))
    assert plugin.handler(RUNNING_GATE).create(inputs).detail == "job has finished"


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (
            group_body(container("fine"), container("api", **exits(3))),
            r"container api is in a crash loop: \d+ restarts, last exit status 3\. Last events: .*"
            r"Back-off restarting failed container.*az container logs .* --container-name api",
        ),
        (group_body(container("api", **exits(0))), r"api is in a crash loop.*restart policy to `onFailure`"),
        (
            group_body(container("job", **exits(2)), restartPolicy="Never"),
            "container job exited with status 2",
        ),
        (
            group_body(container("api", image="shop/api:missing")),
            r'api cannot pull its image\. Last events: .*Failed to pull image "shop/api:missing"',
        ),
        (
            group_body(initContainers=[container("migrate", cpu=None, **exits(1))]),
            "container migrate is in a crash loop",
        ),
    ],
    ids=["crash", "ends-under-always", "job", "pull", "init"],
)
def test_what_will_never_run_fails_before_the_deadline_with_its_name(make_plugin, body, said):
    plugin = make_plugin()
    with pytest.raises(Failure, match=f"^Gave up waiting for the containers of web to run: .*{said}"):
        plugin.handler(RUNNING_GATE).create(deployed(plugin, body))


def replaying(plugin, monkeypatch, restart_counts):
    """A gate that finds its container running each time, with these counts in turn."""

    def find(*_):
        view = {"currentState": {"state": "Running"}, "restartCount": next(restart_counts)}
        return group_body(container("api", instanceView=view))

    gate = plugin.handler(RUNNING_GATE, window=0.01)
    monkeypatch.setattr(gate.azure.arm, "find", find)
    return gate.create(RUNNING_GATE.inputs(group_id="web", revision="1"))


def test_a_container_that_is_only_ever_seen_between_crashes_fails(make_plugin, monkeypatch):
    with pytest.raises(Failure, match="api is in a crash loop"):
        replaying(make_plugin(), monkeypatch, (count // 2 for count in itertools.count()))


def test_restarts_long_ago_and_one_stumble_are_forgiven(make_plugin, monkeypatch):
    assert (
        replaying(make_plugin(), monkeypatch, itertools.chain([40], itertools.repeat(41))).detail
        == "api runs"
    )


@pytest.mark.parametrize(
    ("ages", "restarts", "is_update", "left"),
    [([600, 20], 0, False, 40), ([600], 0, False, 0), ([600], 1, False, 60), ([600], 0, True, 60)],
    ids=["youngest", "old", "restarted", "updated"],
)
def test_a_new_groups_uptime_counts_towards_the_window(
    make_plugin, monkeypatch, ages, restarts, is_update, left
):
    def running(age):
        state = {"state": "Running", "startTime": timestamp(time.time() - age)}
        return container(f"c{age}", instanceView={"currentState": state, "restartCount": restarts})

    gate, pauses = make_plugin().handler(RUNNING_GATE, window=60), []
    monkeypatch.setattr(gate.azure.arm, "find", lambda *_: group_body(*map(running, ages)))
    monkeypatch.setattr(gate.operation.waiter, "_sleep", lambda seconds, goal: pauses.append(seconds))
    inputs = RUNNING_GATE.inputs(group_id="web", revision="1")

    gate.update(inputs, inputs, None) if is_update else gate.create(inputs)

    # No pause passes here, so the last is all that was left of the window.
    assert pauses[-1] == pytest.approx(left, abs=9)


def test_a_refresh_notices_a_group_that_is_gone(make_plugin):
    plugin = make_plugin()
    inputs = deployed(plugin, group_body())
    state = plugin.handler(RUNNING_GATE).create(inputs)
    assert plugin.handler(RUNNING_GATE).drift(inputs, state) is None
    plugin.azure.arm("DELETE", inputs.group_id)
    assert plugin.handler(RUNNING_GATE).drift(inputs, state) == "there is no such group"


def test_tags_are_patched_only_when_they_differ_and_others_stay(make_plugin):
    plugin = make_plugin()
    group = deployed(plugin, group_body() | {"tags": {"owner": "a", "old": "b", "policy": "c"}})
    before = CONTAINER_GROUP_TAGS.inputs(**dict(group), tags={"owner": "a", "old": "b"})
    after = CONTAINER_GROUP_TAGS.inputs(**dict(group), tags={"Owner": "z"})
    step = plugin.handler(CONTAINER_GROUP_TAGS)

    state = step.create(before)
    assert step.drift(after, state) == "its tags were changed"
    state = step.update(after, before, state)

    assert plugin.azure.arm("GET", group.group_id)["tags"] == {"Owner": "z", "policy": "c"}
    assert [each.method for each in plugin.azure.requests if each.body] == ["PATCH"]
    assert step.drift(after, state) is None
    assert state.removals == 1
    assert (
        step.update(after.model_copy(update={"tags": {"Owner": "y", "new": "x"}}), after, state).removals == 1
    )
