"""The `logWorkspaces` section, and the existing workspaces that other sections name."""

from keylatch.azure.log_workspace import ExistingLogWorkspace, LogWorkspace, LogWorkspaceArgs, Workspace
from keylatch.environment.context import Environment, Section
from keylatch.environment.existing import Existing
from keylatch.environment.options import entry_options, entry_tags
from keylatch.environment.resource_group import ResourceGroupSection
from keylatch.rules.references import Reference
from keylatch.settings.log_workspaces import LogWorkspaceSettings, resolve_workspace
from keylatch.settings.resolve import OwnEntry


class LogWorkspacesSection(Section):
    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        self._existing = Existing(self.stack, lambda name, arm_id, _: ExistingLogWorkspace(name, arm_id))
        self.workspaces = {
            entry: self._create(entry, settings) for entry, settings in self.stack.log_workspaces.items()
        }

    def workspace(self, reference: Reference) -> Workspace:
        found = resolve_workspace(self.stack, reference)
        return self.workspaces[found.entry] if isinstance(found, OwnEntry) else self._existing.get(found)

    def outputs(self) -> object:
        return {
            entry: {"id": workspace.id, "customerId": workspace.customer_id}
            for entry, workspace in self.workspaces.items()
        }

    def _create(self, entry: str, settings: LogWorkspaceSettings) -> LogWorkspace:
        args = LogWorkspaceArgs(
            resource_group=self.environment.section(ResourceGroupSection).group,
            name=settings.name,
            retention_days=settings.retention_days,
            daily_quota_gb=settings.daily_quota_gb,
            renamed_from=settings.renamed_from,
            allow_replace=settings.allow_replace,
            tags=entry_tags(self.stack, settings.tags),
        )
        return LogWorkspace(entry, args, entry_options(self.stack))
