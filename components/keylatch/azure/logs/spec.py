"""The `logWorkspaces` section."""

from typing import Annotated

from pydantic import AfterValidator, Field

from keylatch.azure.base.names import WORKSPACE
from keylatch.azure.base.spec import PlacedEntry
from keylatch.core.references import ArmId, Reference
from keylatch.stack.model import Stack, entries
from keylatch.stack.resolve import OwnEntry, resolve_azure

WORKSPACE_TYPE = "Microsoft.OperationalInsights/workspaces"


class LogWorkspaceSettings(PlacedEntry):
    """A Log Analytics workspace."""

    naming = WORKSPACE

    name: Annotated[str, AfterValidator(WORKSPACE.check)] | None = None
    """Its name in Azure. Left out: the entry's name and a random suffix."""
    retention_days: int = Field(default=30, ge=30, le=730)
    """How long logs are kept."""
    daily_quota_gb: float | None = Field(default=None, ge=0.023)
    """Logs beyond it are dropped until the next day. Left out: no limit."""


def resolve_workspace(stack: Stack, reference: Reference) -> OwnEntry[LogWorkspaceSettings] | ArmId:
    return resolve_azure(reference, stack[LOG_WORKSPACES], "logWorkspaces", WORKSPACE_TYPE)


LOG_WORKSPACES = entries("log_workspaces", LogWorkspaceSettings, "Log Analytics workspaces.")
