"""`keylatch:retryConflicts`: has the engine repeat a write that Key Vault answers with `ConflictError`.

azure-native does not retry that code, and no gate can run inside its call. An error hook can. It is opt-in
because older CLIs cannot open a state that holds hooks.
"""

import asyncio

import pulumi

from keylatch.core import sdk_internals
from keylatch.core.per_stack import once_per_stack

PAUSES = (5.0, 15.0, 45.0)


def retrying_conflicts(options: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
    """For each azure-native resource that writes to a vault."""
    hook = _hook() if pulumi.Config("keylatch").get_bool("retryConflicts") else None
    if hook is None:
        return options
    return options.merge(pulumi.ResourceOptions(hooks=pulumi.ResourceHookBinding(on_error=[hook])))


@once_per_stack
def _hook() -> pulumi.ErrorHook | None:
    """The engine accepts a hook's name only once."""
    if sdk_internals.engine_supports_error_hooks():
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
