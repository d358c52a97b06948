"""`keylatch:retryConflicts`: has the engine repeat a write that Key Vault answers with `ConflictError`.

azure-native does not retry that code, and no gate can stand inside its call. An error hook can. It is opt-in
because older CLIs cannot open a state that holds hooks.
"""

import asyncio
from weakref import WeakKeyDictionary

import pulumi
from pulumi.runtime.proto.resource_pb2 import RESOURCE_MONITOR_FEATURE_ERROR_HOOKS
from pulumi.runtime.settings import monitor_supports_feature

PAUSES = (5.0, 15.0, 45.0)
_hooks: WeakKeyDictionary[pulumi.Resource, pulumi.ErrorHook | None] = WeakKeyDictionary()


def retrying_conflicts(options: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
    """For each azure-native resource that writes to a vault."""
    stack = pulumi.runtime.get_root_resource()
    if stack is None or not pulumi.Config("keylatch").get_bool("retryConflicts"):
        return options
    # The engine takes a hook's name once.
    if stack not in _hooks:
        _hooks[stack] = _register()
    if (hook := _hooks[stack]) is None:
        return options
    return options.merge(pulumi.ResourceOptions(hooks=pulumi.ResourceHookBinding(on_error=[hook])))


def _register() -> pulumi.ErrorHook | None:
    if monitor_supports_feature(RESOURCE_MONITOR_FEATURE_ERROR_HOOKS):
        return pulumi.ErrorHook("keylatch-retry-conflicts", _should_retry)
    pulumi.warn("`keylatch:retryConflicts` does nothing with this Pulumi CLI. Upgrade it to 3.244 or later.")
    return None


async def _should_retry(failure: pulumi.ErrorHookArgs) -> bool:
    """The errors come newest first."""
    tries = len(failure.errors)
    if tries > len(PAUSES) or "ConflictError" not in failure.errors[0]:
        return False
    await asyncio.sleep(PAUSES[tries - 1])
    return True
