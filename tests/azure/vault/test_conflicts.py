"""`keylatch:retryConflicts`, against the real SDK. The test plays an engine that has error hooks."""

import asyncio

import grpc
import pytest
from pulumi.runtime.proto import callback_pb2, callback_pb2_grpc, resource_pb2

from keylatch import environment
from keylatch.azure.vault import conflicts
from keylatch.core import sdk_internals
from keylatch.testing import deploy
from keylatch.testing.monitor import Monitor

STACK = {
    "azure-native:location": "eastus2",
    "platform:network": {"addressSpace": "10.1.0.0/16", "subnets": {"endpoints": "10.1.0.0/24"}},
    "platform:vaults": {
        "app": {"authorization": "accessPolicies", "secrets": {"a": {"generate": {}}}},
        "closed": {"privateEndpoint": "endpoints"},
    },
    "platform:identities": {"web": {"reads": ["app/a"]}},
}
ON = {"keylatch:retryConflicts": True}
CONFLICT = 'Status=409 Code="ConflictError" Message="A conflict occurred"'
REFUSAL = 'Status=409 Code="VaultAlreadyExists" Message="The name is in use"'


@pytest.fixture
def with_hooks(monkeypatch):
    """Deploys, and returns the hooked resources and the hook's answer to each list of errors."""
    hooks, hooked, answers = [], [], []
    register = Monitor.RegisterResource

    def register_resource(monitor, request):
        hooked.extend(request.name for name in request.hooks.on_error if name == hooks[0].name)
        return register(monitor, request)

    monkeypatch.setattr(Monitor, "RegisterResource", register_resource)
    monkeypatch.setattr(Monitor, "RegisterErrorHook", lambda monitor, request: hooks.append(request))
    monkeypatch.setattr(conflicts, "PAUSES", (0, 0, 0))

    async def ask(errors):
        while not hooks:
            await asyncio.sleep(0)
        [callback] = [hook.callback for hook in hooks]
        failure = resource_pb2.ErrorHookRequest(failed_operation="create", errors=errors)
        request = callback_pb2.CallbackInvokeRequest(
            token=callback.token, request=failure.SerializeToString()
        )
        async with grpc.aio.insecure_channel(callback.target, [("grpc.enable_http_proxy", 0)]) as channel:
            reply = await callback_pb2_grpc.CallbacksStub(channel).Invoke(request)
        answer = resource_pb2.ErrorHookResponse.FromString(reply.response)
        return answer.error or answer.retry

    def run(config, *failures):
        async def program():
            environment.deploy()
            answers.extend([await asyncio.wait_for(ask(errors), 60) for errors in failures])

        deploy(STACK | config, program=program)
        return sorted(hooked), answers

    return run


def test_each_write_to_a_vault_is_repeated_after_a_conflict_three_times_at_most(with_hooks):
    hooked, answers = with_hooks(ON, [CONFLICT], [CONFLICT] * 3, [CONFLICT] * 4, [REFUSAL, CONFLICT])

    assert hooked == ["app", "app/policy/web", "closed", "closed-endpoint-"]
    assert answers == [True, True, False, False]


def test_without_the_setting_the_state_holds_no_hook(with_hooks):
    assert with_hooks({}) == ([], [])


def test_a_cli_without_error_hooks_deploys_with_one_warning(monkeypatch):
    monkeypatch.setattr(sdk_internals, "engine_supports_error_hooks", lambda: False)
    [warning] = [each for each in deploy(STACK | ON).warnings if "retryConflicts" in each]
    assert "3.244" in warning
