"""The `containerGroups` section."""

from typing import TYPE_CHECKING, Any

from keylatch.azure.container_group import ContainerGroup
from keylatch.azure.container_group_args import (
    Container,
    ContainerGroupArgs,
    EmptyVolume,
    HttpGet,
    InitContainer,
    Mount,
    Probe,
    RegistryLogin,
    SecretVolume,
)
from keylatch.environment.context import Environment, Section
from keylatch.environment.identities import IdentitiesSection
from keylatch.environment.options import entry_tags
from keylatch.environment.resource_group import ResourceGroupSection
from keylatch.environment.vaults import VaultsSection
from keylatch.rules.references import Reference
from keylatch.rules.vault_access import ObjectKind
from keylatch.settings.container_groups import ContainerGroupSettings
from keylatch.settings.containers import ContainerSettings, ProbeSettings, ProcessSettings, VolumeSettings

if TYPE_CHECKING:
    from keylatch.azure.container_group_args import Volume
    from keylatch.azure.log_workspace import Workspace
    from keylatch.azure.registry import ImageRegistry
    from keylatch.azure.subnet import Subnet


class ContainerGroupsSection(Section):
    """The sections that a group may stand on are imported on first use: each loads a slow module."""

    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        self._identities = environment.section(IdentitiesSection)
        self._vaults = environment.section(VaultsSection)
        self.groups = {
            entry: self._create(entry, each) for entry, each in self.stack.container_groups.items()
        }

    def outputs(self) -> object:
        return {entry: _outputs(group) for entry, group in self.groups.items()}

    def _create(self, entry: str, settings: ContainerGroupSettings) -> ContainerGroup:
        key, principal = settings.encryption_key, settings.encryption_principal
        args = ContainerGroupArgs(
            resource_group=self.environment.section(ResourceGroupSection).group,
            name=settings.name,
            containers={name: self._container(each) for name, each in settings.containers.items()},
            init_containers={
                each.name: InitContainer(**self._process(each)) for each in settings.init_containers
            },
            volumes={name: self._volume(each) for name, each in settings.volumes.items()},
            restart_policy=settings.restart_policy,
            zone=settings.zone,
            subnet=self._subnet(settings.subnet) if settings.subnet else None,
            public=settings.public,
            dns_label=settings.dns_label,
            encryption_key=self._vaults.object(key, ObjectKind.KEY) if key else None,
            encryption_principal=self._identities.identity(principal).principal if principal else None,
            protect_encryption=self.stack.protect,
            identity=self._identities.managed(settings.identity) if settings.identity else None,
            reads=[self._vaults.object(reference) for _, reference in settings.readable()],
            registry_logins={
                server: RegistryLogin(each.username, self.environment.secret(each.password.from_config))
                for server, each in settings.registry_logins.items()
            },
            log_workspace=self._workspace(settings.log_workspace) if settings.log_workspace else None,
            tags=entry_tags(self.stack, settings.tags),
            renamed_from=settings.renamed_from,
        )
        return ContainerGroup(entry, args)

    def _container(self, settings: ContainerSettings) -> Container:
        return Container(
            **self._process(settings),
            cpu=settings.cpu,
            memory_gb=settings.memory_gb,
            ports=settings.listening,
            liveness_probe=_probe(settings.liveness_probe),
            readiness_probe=_probe(settings.readiness_probe),
        )

    def _process(self, settings: ProcessSettings) -> dict[str, Any]:
        given = settings.env.items()
        urls = {
            name: self._vaults.object(reference).versionless_id for name, reference in settings.vault_urls
        }
        return {
            "image": settings.image,
            "registry": self._registry(settings.registry) if settings.registry else None,
            "command": settings.command,
            "env": {name: each.value for name, each in given if each.value is not None} | urls,
            "secure_env": {
                name: self.environment.secret(each.from_config) for name, each in given if each.from_config
            },
            "mounts": {volume: Mount(**dict(mount)) for volume, mount in settings.mounts.items()},
        }

    def _volume(self, settings: VolumeSettings) -> "Volume":
        if settings.share:
            from keylatch.environment.storage_accounts import StorageAccountsSection

            return self.environment.section(StorageAccountsSection).share(settings.share)
        if settings.secrets:
            files = settings.secrets.items()
            return SecretVolume({name: self.environment.secret(each.from_config) for name, each in files})
        return EmptyVolume()

    def _subnet(self, reference: Reference) -> "Subnet":
        from keylatch.environment.network import NetworkSection

        return self.environment.section(NetworkSection).subnet(reference)

    def _registry(self, reference: Reference) -> "ImageRegistry":
        from keylatch.environment.registries import RegistriesSection

        return self.environment.section(RegistriesSection).registry(reference)

    def _workspace(self, reference: Reference) -> "Workspace":
        from keylatch.environment.log_workspaces import LogWorkspacesSection

        return self.environment.section(LogWorkspacesSection).workspace(reference)


def _probe(settings: ProbeSettings | None) -> Probe | None:
    if settings is None:
        return None
    check = HttpGet(**dict(settings.http_get)) if settings.http_get else settings.command or ()
    return Probe(check=check, **settings.model_dump(exclude={"http_get", "command"}))


def _outputs(group: ContainerGroup) -> dict[str, object]:
    outputs = {"id": group.id, "name": group.name, "ip": group.ip, "fqdn": group.fqdn}
    if group.identity:
        outputs |= {"principalId": group.identity.principal_id, "clientId": group.identity.client_id}
    return {name: value for name, value in outputs.items() if value is not None}
