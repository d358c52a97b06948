"""The `containerGroups` section."""

from typing import TYPE_CHECKING, Any

from keylatch.azure.container_group.args import (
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
from keylatch.azure.container_group.component import ContainerGroup
from keylatch.azure.container_group.containers import (
    ContainerSettings,
    ProbeSettings,
    ProcessSettings,
    VolumeSettings,
)
from keylatch.azure.container_group.spec import GROUPS, ContainerGroupSettings
from keylatch.azure.identity.section import IdentitiesSection
from keylatch.azure.resource_group.section import ResourceGroupSection
from keylatch.azure.vault.section import VaultsSection
from keylatch.core.references import ObjectKind, Reference
from keylatch.stack.section import Section, Sections, entry_tags

if TYPE_CHECKING:
    from keylatch.azure.container_group.args import Volume
    from keylatch.azure.logs.component import Workspace
    from keylatch.azure.network.subnet import Subnet
    from keylatch.azure.registry.component import ImageRegistry


class ContainerGroupsSection(Section):
    key = GROUPS
    built: dict[str, ContainerGroup]

    """The sections that a group may stand on are imported on first use: each loads a slow module."""

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self._identities = sections.section(IdentitiesSection)
        self._vaults = sections.section(VaultsSection)
        self.built = {entry: self._create(entry, each) for entry, each in self.stack[GROUPS].items()}

    def outputs(self) -> object:
        return {entry: _outputs(group) for entry, group in self.built.items()}

    def _create(self, entry: str, settings: ContainerGroupSettings) -> ContainerGroup:
        key, principal = settings.encryption_key, settings.encryption_principal
        args = ContainerGroupArgs(
            resource_group=self.sections.section(ResourceGroupSection).built,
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
                server: RegistryLogin(each.username, self.sections.secret(each.password.from_config))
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
                name: self.sections.secret(each.from_config) for name, each in given if each.from_config
            },
            "mounts": {volume: Mount(**dict(mount)) for volume, mount in settings.mounts.items()},
        }

    def _volume(self, settings: VolumeSettings) -> "Volume":
        if settings.share:
            from keylatch.azure.storage.section import StorageAccountsSection

            return self.sections.section(StorageAccountsSection).share(settings.share)
        if settings.secrets:
            files = settings.secrets.items()
            return SecretVolume({name: self.sections.secret(each.from_config) for name, each in files})
        return EmptyVolume()

    def _subnet(self, reference: Reference) -> "Subnet":
        from keylatch.azure.network.section import NetworkSection

        return self.sections.section(NetworkSection).subnet(reference)

    def _registry(self, reference: Reference) -> "ImageRegistry":
        from keylatch.azure.registry.section import RegistriesSection

        return self.sections.section(RegistriesSection).registry(reference)

    def _workspace(self, reference: Reference) -> "Workspace":
        from keylatch.azure.logs.section import LogWorkspacesSection

        return self.sections.section(LogWorkspacesSection).workspace(reference)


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
