"""The `logWorkspaces` section, and the existing workspaces that other sections name."""

from keylatch.azure.logs.component import ExistingLogWorkspace, LogWorkspace, LogWorkspaceArgs, Workspace
from keylatch.azure.logs.spec import LOG_WORKSPACES, LogWorkspaceSpec, resolve_workspace
from keylatch.azure.resource_group.section import placed
from keylatch.core.references import Reference
from keylatch.stack.resolve import OwnEntry
from keylatch.stack.section import Existing, Section, Sections, entry_options


class LogWorkspacesSection(Section):
    key = LOG_WORKSPACES
    built: dict[str, LogWorkspace]

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self._existing = Existing(self.stack, lambda name, arm_id, _: ExistingLogWorkspace(name, arm_id))
        self.built = {
            entry: self._create(entry, settings) for entry, settings in self.stack[LOG_WORKSPACES].items()
        }

    def workspace(self, reference: Reference) -> Workspace:
        found = resolve_workspace(self.stack, reference)
        return self.built[found.entry] if isinstance(found, OwnEntry) else self._existing.get(found)

    def outputs(self) -> object:
        return {
            entry: {"id": workspace.id, "customerId": workspace.customer_id}
            for entry, workspace in self.built.items()
        }

    def _create(self, entry: str, settings: LogWorkspaceSpec) -> LogWorkspace:
        args = LogWorkspaceArgs.from_settings(settings, **placed(self.sections, settings.tags))
        return LogWorkspace(entry, args, entry_options(self.stack))
