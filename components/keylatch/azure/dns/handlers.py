"""Looks up a private DNS zone, which a hub usually keeps in a subscription of its own."""

from keylatch.azure.base.wire import ById
from keylatch.azure.client.worker import ArmLookUp
from keylatch.provider.handler import Function

PRIVATE_DNS_API = "2024-06-01"


class FindDnsZone(ArmLookUp, Function[ById, ById]):
    def call(self, arguments: ById) -> ById:
        zone = self.existing("private DNS zone", arguments.id, PRIVATE_DNS_API, collection="privateDnsZones")
        return ById(id=zone["id"])
