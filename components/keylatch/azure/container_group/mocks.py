"""Container groups."""

from keylatch.azure.base.mocks import arm_resource
from keylatch.core.mocks.call import Call, Values


def _group(call: Call) -> Values:
    made = arm_resource(call, "Microsoft.ContainerInstance/containerGroups", "containerGroupName")
    if address := call.inputs.get("ipAddress"):
        made["ipAddress"] = {"ip": "203.0.113.20" if address["type"] == "Public" else "10.0.0.4"}
        if label := address.get("dnsNameLabel"):
            made["ipAddress"]["fqdn"] = f"{label}.{made['location']}.azurecontainer.io"
    return {**made, "provisioningState": "Succeeded"}


RESOURCES = {"azure-native:containerinstance:ContainerGroup": _group}
