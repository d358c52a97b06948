"""What a container group is made from, and what is refused before anything is built."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, TypeAlias

import pulumi

from keylatch.azure.container_group import rules as rules
from keylatch.azure.container_group.rules import ContainerOutline, GroupOutline, Path, Port, RestartPolicy
from keylatch.core.errors import Refusal

if TYPE_CHECKING:
    # Each of these loads one of the provider's modules, which a group that does without need not pay for.
    from keylatch.azure.access.principal import Principal
    from keylatch.azure.identity.component import ExistingIdentity, ManagedIdentity
    from keylatch.azure.logs.component import Workspace
    from keylatch.azure.network.subnet import Subnet
    from keylatch.azure.registry.component import ImageRegistry
    from keylatch.azure.resource_group.component import ResourceGroup
    from keylatch.azure.storage.account import FileShare
    from keylatch.azure.vault.base import VaultObject
    from keylatch.core.spec import Tags

    Volume: TypeAlias = "FileShare | SecretVolume | EmptyVolume"

__all__ = [
    "Container",
    "ContainerGroupArgs",
    "EmptyVolume",
    "HttpGet",
    "InitContainer",
    "Mount",
    "Port",
    "Probe",
    "RegistryLogin",
    "SecretVolume",
    "Texts",
]

Texts = Mapping[str, pulumi.Input[str]]


@dataclass(frozen=True)
class Mount:
    path: str
    read_only: bool = False


@dataclass(frozen=True, kw_only=True)
class HttpGet:
    port: int
    path: str = "/"
    scheme: Literal["http", "https"] = "http"
    headers: Texts = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Probe:
    check: HttpGet | Sequence[pulumi.Input[str]]
    """A request, or a command with its arguments."""
    initial_delay_seconds: int | None = None
    period_seconds: int | None = None
    timeout_seconds: int | None = None
    failure_threshold: int | None = None
    success_threshold: int | None = None


@dataclass(frozen=True, kw_only=True)
class InitContainer:
    image: pulumi.Input[str]
    """With `registry`, its name in there."""
    registry: "ImageRegistry | None" = None
    """The group's identity is given the right to pull from it."""
    command: Sequence[pulumi.Input[str]] = ()
    env: Texts = field(default_factory=dict)
    """Every Reader of the group sees these."""
    secure_env: Texts = field(default_factory=dict, repr=False)
    mounts: Mapping[str, str | Mount] = field(default_factory=dict)
    """By the volume's name."""

    @property
    def mounted(self) -> dict[str, Mount]:
        return {name: Mount(at) if isinstance(at, str) else at for name, at in self.mounts.items()}

    @property
    def commands(self) -> list[Sequence[pulumi.Input[str]]]:
        return [self.command]

    def outline(self, name: str, path: Path) -> ContainerOutline:
        mounts = {volume: mount.path for volume, mount in self.mounted.items()}
        return ContainerOutline(name=name, path=path, variables=[*self.env, *self.secure_env], mounts=mounts)


@dataclass(frozen=True, kw_only=True)
class Container(InitContainer):
    cpu: float = 1
    memory_gb: float = 1.5
    ports: Sequence[int | Port] = ()
    liveness_probe: Probe | None = None
    readiness_probe: Probe | None = None

    @property
    def listening(self) -> list[Port]:
        return [Port(port) if isinstance(port, int) else port for port in self.ports]

    @property
    def commands(self) -> list[Sequence[pulumi.Input[str]]]:
        checks = [probe.check for probe in (self.liveness_probe, self.readiness_probe) if probe]
        return [self.command, *(check for check in checks if not isinstance(check, HttpGet))]

    def outline(self, name: str, path: Path) -> ContainerOutline:
        plain = super().outline(name, path)
        return replace(plain, cpu=self.cpu, memory_gb=self.memory_gb, ports=self.listening)


@dataclass(frozen=True)
class SecretVolume:
    files: Texts = field(repr=False)
    """The text of each, by its name."""


@dataclass(frozen=True)
class EmptyVolume:
    """A folder that lasts as long as the group."""


@dataclass(frozen=True)
class RegistryLogin:
    username: pulumi.Input[str]
    password: pulumi.Input[str] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class ContainerGroupArgs:
    resource_group: "ResourceGroup"
    containers: Mapping[str, Container]
    init_containers: Mapping[str, InitContainer] = field(default_factory=dict)
    """They run first, in this order."""
    volumes: "Mapping[str, Volume]" = field(default_factory=dict)
    name: str | None = None
    """Defaults to the component's name with a random suffix."""
    restart_policy: RestartPolicy = "always"
    zone: Literal[1, 2, 3] | None = None
    subnet: "Subnet | None" = None
    public: bool = False
    """With neither this nor a subnet, the group has no address."""
    dns_label: str | None = None
    encryption_key: "VaultObject | None" = None
    """The group stays on this object's `version`, and is replaced when that changes."""
    encryption_principal: "Principal | None" = None
    """The tenant's "Azure Container Instance Service", to reach the key without a managed identity."""
    protect_encryption: bool = False
    """Protects the grant on the key and the group's own identity, and leaves the group replaceable."""
    identity: "ManagedIdentity | ExistingIdentity | None" = None
    """Defaults to one of its own, if it needs one."""
    reads: "Sequence[VaultObject]" = ()
    """What the containers may read as they run."""
    registry_logins: Mapping[str, RegistryLogin] = field(default_factory=dict)
    """By the registry's host name."""
    log_workspace: "Workspace | None" = None
    tags: "Tags | None" = None
    renamed_from: str | None = None
    """The name that it was first deployed under."""

    def all_containers(self) -> Iterator[tuple[str, Path, InitContainer]]:
        for key, held in (("init_containers", self.init_containers), ("containers", self.containers)):
            for name, container in held.items():
                yield name, (key, name), container

    @property
    def outline(self) -> GroupOutline:
        return GroupOutline(
            containers=[each.outline(name, path) for name, path, each in self.all_containers()],
            volumes=self.volumes,
            tags=self.tags or {},
            in_subnet=self.subnet is not None,
            public=self.public,
            dns_label=self.dns_label,
        )

    @property
    def registries(self) -> "list[ImageRegistry]":
        return list(dict.fromkeys(each.registry for _, _, each in self.all_containers() if each.registry))


def check_container_group(name: str, args: ContainerGroupArgs) -> None:
    rules.GROUP.check_entry(name, args.name)
    for container, _, each in args.all_containers():
        if any(isinstance(command, str) for command in each.commands):
            raise Refusal(f"A command of {container} is one string. Write a list: ['sh', '-c', 'date'].")
    if found := [f"{'.'.join(map(str, path))}: {text}" for path, text in rules.problems(args.outline)]:
        raise Refusal(" ".join(found))
    if args.encryption_principal is None:
        return
    if args.encryption_key is None:
        raise Refusal("`encryption_principal` serves only to reach an `encryption_key`. Give one.")
    if args.encryption_key.vault.uses_rbac:
        raise Refusal(rules.SERVICE_PRINCIPAL_NEEDS_POLICIES)
