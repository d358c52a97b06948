"""Private DNS zones."""

from keylatch.azure.base.wire import ById
from keylatch.core.wire import FunctionType

FIND_DNS_ZONE = FunctionType("keylatch:azure:findDnsZone", ById, ById)
