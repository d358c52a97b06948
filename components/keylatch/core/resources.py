"""The base classes of the plugin's resources, and the helper that makes a value wait for a gate."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar, cast

import pulumi
from pydantic.alias_generators import to_camel

from keylatch.core import sdk_internals
from keylatch.core.errors import Refusal
from keylatch.core.ownership import digest
from keylatch.core.wire import Evidence, FunctionType, InputsT, Properties, ResourceType, ResultT

T = TypeVar("T")


class PluginResource(pulumi.CustomResource):
    """`opts.provider` must be a `KeylatchProvider`: the default provider knows no cloud."""

    can_be_protected: ClassVar[bool] = True

    def __init__(
        self,
        resource_type: ResourceType[Any, Any],
        name: str,
        inputs: Mapping[str, Any],
        opts: pulumi.ResourceOptions,
    ) -> None:
        if unknown := inputs.keys() - resource_type.inputs.model_fields.keys():
            raise TypeError(f"{resource_type.token} has no input {', '.join(sorted(unknown))}")
        outputs = dict.fromkeys(resource_type.state.model_fields)
        properties = {
            to_camel(field): value.to_wire() if isinstance(value, Properties) else value
            for field, value in {**outputs, **inputs}.items()
        }
        secret = pulumi.ResourceOptions(
            additional_secret_outputs=[to_camel(field) for field in resource_type.secret_outputs]
        )
        opts = opts if self.can_be_protected else unprotected(opts)
        super().__init__(resource_type.token, name, properties, opts.merge(secret))
        for field in map(to_camel, outputs):
            vars(self)[field] = unknown_if_skipped(self, vars(self)[field])

    def output(self, field: str) -> pulumi.Output[Any]:
        return cast(pulumi.Output[Any], vars(self)[to_camel(field)])


class Gate(PluginResource):
    can_be_protected = False
    evidence: pulumi.Output[Evidence]
    detail: pulumi.Output[str]


def unprotected(opts: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
    """For resources that hold no data: a component's `protect` would forbid even renaming it."""
    return opts.merge(pulumi.ResourceOptions(protect=False))


def with_dependencies(value: pulumi.Input[T], *gates: pulumi.Resource) -> pulumi.Output[T]:
    """`value`, such that whatever uses it waits for `gates`.

    It depends on their URNs, which are always known. A gate's id or outputs are unknown in a preview,
    and would make an existing consumer preview as a replacement.
    """
    return pulumi.Output.all(value, *(gate.urn for gate in gates)).apply(lambda values: cast(T, values[0]))


def digest_of(*values: pulumi.Input[Any]) -> pulumi.Output[str]:
    """An input that makes a gate run again when any of `values` changes."""
    return pulumi.Output.all(*values).apply(digest)


def waiting_for(step: Awaitable[object]) -> pulumi.ResourceOptions:
    """Options that hold a resource back until `step` is done, and leave no edge in state."""

    async def nothing_once_done() -> list[pulumi.Resource]:
        await step
        return []

    return pulumi.ResourceOptions(depends_on=pulumi.Output.from_input(nothing_once_done()))


def unknown_if_skipped(resource: pulumi.CustomResource, output: pulumi.Output[T]) -> pulumi.Output[T]:
    """`output`, but unknown if `up --target` skips `resource`. Older CLIs would make it None."""
    return output if pulumi.runtime.is_dry_run() else resource.id.apply(lambda _: output)


def look_up(
    function: FunctionType[InputsT, ResultT], arguments: InputsT, provider: pulumi.ProviderResource
) -> ResultT:
    """Calls the plugin and blocks, for answers that decide which resources there are."""
    try:
        answer = pulumi.runtime.invoke(
            function.token, arguments.to_wire(), pulumi.InvokeOptions(provider=provider)
        )
    except Exception as error:
        # The SDK raises a bare Exception, which the engine would print with a traceback.
        raise pulumi.RunError(str(error)) from None
    return function.result.model_validate(answer.value)


@contextmanager
def refusing(subject: str = "", spelled: Callable[[str], str] = str) -> Iterator[None]:
    """Shows a `Refusal` as its message alone. The engine prints any other exception with a traceback."""
    try:
        yield
    except Refusal as refusal:
        raise pulumi.RunError(spelled(f"{subject}: {refusal}" if subject else str(refusal))) from None


def known_in_preview(
    resource: pulumi.CustomResource, output: pulumi.Output[T], ask: Callable[[str], pulumi.Output[T]]
) -> pulumi.Output[T]:
    """An output that no update can change, kept known while an update is previewed.

    azure-native previews every output of an update as unknown, so that retagging an identity would
    preview as replacing its grants. Only then is `ask` called, with the resource's id.
    """

    async def known(resource_id: str) -> pulumi.Output[T]:
        return output if await sdk_internals.is_known(output) else ask(resource_id)

    # `apply` unwraps an Output that a function returns, but not one that a coroutine returns.
    nested: pulumi.Output[pulumi.Output[T]] = resource.id.apply(known)
    return nested.apply(lambda inner: inner)
