"""The delegations and service endpoints that the sandbox gives an existing subnet that a stack uses."""

import copy
from collections.abc import Mapping
from typing import Any

from keylatch.azure.network.needs import all_subnet_needs
from keylatch.core.validation import Report
from keylatch.core.value_types import file_keys
from keylatch.stack.model import stack_model
from keylatch.stack.validation import validate


def subnet_services(config: Mapping[str, Any], subnet_id: str) -> tuple[str, ...]:
    """The services that the subnet must be delegated to, or have endpoints for."""
    known = file_keys(stack_model())
    sections = {name: value for key, value in config.items() if (name := key.partition(":")[2]) in known}
    # Mistakes are for the program to report.
    stack = validate(copy.deepcopy(sections), Report())
    uses = [need.use for need in all_subnet_needs(stack) if str(need.reference).lower() == subnet_id.lower()]
    services = (service for use in uses for service in (use.delegation, *use.service_endpoints) if service)
    return tuple(dict.fromkeys(services))
