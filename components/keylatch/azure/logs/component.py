"""A Log Analytics workspace, created or existing.

Builds: a guard, the workspace, and on first use the step that fetches its key.
"""

from functools import cached_property
from typing import Any, overload

import pulumi
from pulumi_azure_native import operationalinsights

from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.base.resources import shared_key
from keylatch.azure.base.wire import ById
from keylatch.azure.logs.facts import WORKSPACE
from keylatch.azure.logs.spec import LogWorkspaceSpec
from keylatch.azure.logs.wire import FIND_WORKSPACE, WORKSPACE_KEY
from keylatch.azure.resource_group.component import PlacedArgs, group_and_name, placement_guard
from keylatch.core.arguments import arguments, keywords_of, plain_text
from keylatch.core.component import Component
from keylatch.core.resources import known_in_preview, look_up

_NO_QUOTA = -1


class Workspace(Component):
    how_to_get = "For one that exists, pass `ExistingLogWorkspace(name, id)`."

    id: pulumi.Output[str]
    customer_id: pulumi.Output[str]
    """The GUID that log senders call the workspace id."""
    _accepts_keys = True

    @cached_property
    def shared_key(self) -> pulumi.Output[str]:
        if not self._accepts_keys:
            raise self.refusal(
                f"The log workspace {self.pulumi_resource_name} has local authentication turned off, so logs "
                "sent with its key would be dropped. Use another, or have its owner turn that on."
            )
        return shared_key(self, WORKSPACE_KEY, self.id, self.customer_id)


class LogWorkspaceArgs(LogWorkspaceSpec, PlacedArgs):
    pass


class LogWorkspace(Workspace):
    """A Log Analytics workspace."""

    follows_stack_protection = True

    @overload
    def __init__(
        self, resource_name: str, args: LogWorkspaceArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None: ...
    @overload
    @keywords_of(LogWorkspaceArgs)
    def __init__(self) -> None: ...
    def __init__(self, resource_name: str, args: object = None, opts: Any = None, **keywords: Any) -> None:
        args = arguments(LogWorkspaceArgs, resource_name, args, keywords)
        super().__init__("keylatch:azure:LogWorkspace", resource_name, opts, renamed_from=args.renamed_from)
        name = self.pulumi_resource_name
        group = args.resource_group
        guard = placement_guard(
            self,
            group,
            deployed_id=self.deployed_id(f"{name}-", WORKSPACE),
            noun="log workspace",
            contents="logs",
            name=args.name,
            allow_replace=args.allow_replace,
        )
        self.workspace = operationalinsights.Workspace(
            f"{name}-",
            workspace_name=args.name,
            resource_group_name=group.name,
            location=group.location,
            sku=operationalinsights.WorkspaceSkuArgs(name="PerGB2018"),
            retention_in_days=args.retention_days,
            workspace_capping=operationalinsights.WorkspaceCappingArgs(
                daily_quota_gb=_NO_QUOTA if args.daily_quota_gb is None else args.daily_quota_gb
            ),
            tags=args.tags,
            opts=guard.options().merge(guard.new_one_first(args.name)),
        )
        self.id = self.workspace.id
        self.customer_id = known_in_preview(
            self.workspace, self.workspace.customer_id, self._ask_for_customer_id
        )
        self.register_outputs({"id": self.id, "customerId": self.customer_id})

    def _ask_for_customer_id(self, workspace_id: str) -> pulumi.Output[str]:
        group, name = group_and_name(workspace_id)
        return operationalinsights.get_workspace_output(
            resource_group_name=group, workspace_name=name, opts=pulumi.InvokeOutputOptions(parent=self)
        ).customer_id


class ExistingLogWorkspace(Workspace):
    """A workspace that another team owns, in any subscription of the tenant."""

    def __init__(self, name: str, workspace_id: str, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("keylatch:azure:ExistingLogWorkspace", name, opts)
        workspace_id = plain_text(f"ExistingLogWorkspace {name!r}", workspace_id)
        found = look_up(FIND_WORKSPACE, ById(id=workspace_id), azure_plugin(self))
        self.id = pulumi.Output.from_input(found.id)
        self.customer_id = pulumi.Output.from_input(found.customer_id)
        self._accepts_keys = found.accepts_keys
        self.register_outputs({})
