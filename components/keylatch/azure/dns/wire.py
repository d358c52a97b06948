"""The plugin's look-up of an existing private DNS zone."""

from keylatch.azure.base.wire import ById
from keylatch.core.wire import FunctionType

FIND_DNS_ZONE = FunctionType("keylatch:azure:findDnsZone", ById, ById)
