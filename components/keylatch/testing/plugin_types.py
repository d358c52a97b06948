"""The mock of the `keylatch` provider. It follows the features' wire types, so a new gate needs no mock."""

from pydantic import ValidationError

from keylatch.core.mocks.call import Call, CloudError, Values
from keylatch.core.wire import GateState, resource_types

_PASSED = {"evidence": "recorded", "detail": "Mocked: nothing was probed.", "seconds": 0, "probes": 0}


def completed(call: Call, outputs: Values) -> Values:
    """Checks a plugin resource's inputs as the plugin does, and fills in the outputs that have a default."""
    resource_type = resource_types().get(call.token)
    if resource_type is None:
        return outputs
    defaults = _PASSED if issubclass(resource_type.state, GateState) else {}
    try:
        resource_type.inputs.model_validate(call.inputs)
        return {
            **outputs,
            **resource_type.state.model_validate({**defaults, **call.inputs, **outputs}).to_wire(),
        }
    except ValidationError as error:
        raise CloudError(str(error)) from None
