"""Type-checked with the source, and never run. Each `type: ignore` marks a line that mypy must refuse."""

import pulumi

from keylatch import azure
from keylatch.environment import deploy

group = azure.ResourceGroup("shop", location="eastus2", opts=pulumi.ResourceOptions(protect=True))
azure.ResourceGroup("shop", azure.ResourceGroupArgs(location="eastus2"), pulumi.ResourceOptions())
azure.LogWorkspace(
    "logs", resource_group=group, name="shop-logs", retention_days=pulumi.Output.from_input(90)
)
azure.Registry("images", resource_group=deploy().resource_group, pullers=[deploy().identities["web"]])

azure.LogWorkspace("logs", resource_group=group, retention_dayz=90)  # type: ignore[call-overload]
azure.LogWorkspace("logs", resource_group="shop")  # type: ignore[call-overload]
azure.LogWorkspace("logs")  # type: ignore[call-overload]
azure.Registry("images", resource_group=group, sku="Basic")  # type: ignore[call-overload]
