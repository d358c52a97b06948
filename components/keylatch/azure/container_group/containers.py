"""The containers and volumes of a container group."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from keylatch.azure.container_group.rules import (
    SECRET_FILE,
    ContainerOutline,
    Port,
    PortProtocol,
    registry_of,
)
from keylatch.azure.registry.spec import resolve_registry
from keylatch.azure.storage.spec import resolve_share
from keylatch.core.errors import Refusal
from keylatch.core.fields import Ref, SecretKey
from keylatch.core.findings import KeyPath
from keylatch.stack.model import Settings, StackContext

PortNumber = Annotated[int, Field(ge=1, le=65535)]


def _image(text: str) -> str:
    if not text or "://" in text or any(map(str.isspace, text)):
        raise Refusal("This is no image. Write it as Docker does: REGISTRY/NAME:TAG, with no https://.")
    return text


class FromConfig(Settings):
    """A secret that stands under a config key of its own."""

    from_config: SecretKey
    """The key, as set with `pulumi config set --secret KEY`."""


class VariableSettings(Settings):
    """An environment variable, or just its text."""

    shorthand = "value"

    value: str | None = None
    """Plain text, which every Reader of the group sees."""
    from_config: SecretKey | None = None
    """The config key of a secret. The variable is then secure: Azure never shows it."""
    url_of: Ref | None = None
    """A secret, certificate or key in a vault. The variable holds its URL, and the group may read it."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.require_one_of("value", "from_config", "url_of")
        return self


class PortSettings(Settings):
    """A port that a container listens on, or just its number."""

    shorthand = "port"

    port: PortNumber
    """The same inside and outside: Azure maps no ports."""
    protocol: PortProtocol = "tcp"
    """What it speaks."""
    expose: bool = True
    """Whether it is on the group's address, if there is one. The other containers reach it either way."""


class MountSettings(Settings):
    """Where a volume appears in a container, or just the path."""

    shorthand = "path"

    path: str
    """An absolute path."""
    read_only: bool = False
    """Keeps this container from writing to it."""


class HttpGetSettings(Settings):
    """A request whose status from 200 to 399 means success."""

    port: PortNumber
    """The container's port."""
    path: str = "/"
    """What to ask for."""
    scheme: Literal["http", "https"] = "http"
    """How to ask."""
    headers: dict[str, str] = {}
    """Sent with the request. Every Reader of the group sees them."""


class ProbeSettings(Settings):
    """A check that Azure repeats: a request or a command."""

    http_get: HttpGetSettings | None = None
    """The request."""
    command: tuple[str, ...] | None = Field(default=None, min_length=1)
    """The command and its arguments. Exit status 0 means success."""
    initial_delay_seconds: int | None = Field(default=None, ge=0)
    """Before the first check. Default: none."""
    period_seconds: int | None = Field(default=None, ge=1)
    """Between checks. Default: Azure's default."""
    timeout_seconds: int | None = Field(default=None, ge=1)
    """For each check. Default: Azure's default."""
    failure_threshold: int | None = Field(default=None, ge=1)
    """Failures in a row that count as failing. Default: Azure's default."""
    success_threshold: int | None = Field(default=None, ge=1)
    """Successes in a row that count as recovered. Default: Azure's default."""

    @model_validator(mode="after")
    def _has_one_check(self) -> Self:
        self.require_one_of("http_get", "command")
        return self


class ProcessSettings(Settings):
    image: Annotated[str, AfterValidator(_image)]
    """Like `mcr.microsoft.com/azuredocs/aci-helloworld`, or `shop/api:1.4` together with `registry`."""
    registry: Ref | None = None
    """The entry of `registries`, or the ARM id, from which the group's identity pulls the image."""
    command: tuple[str, ...] = ()
    """The program and its arguments. No shell reads them. Default: the image's own."""
    env: dict[str, VariableSettings] = {}
    """Environment variables."""
    mounts: dict[str, MountSettings] = {}
    """Where each of the group's `volumes` appears."""

    @property
    def vault_urls(self) -> Iterable[tuple[str, Ref]]:
        return [(name, variable.url_of) for name, variable in self.env.items() if variable.url_of]

    def outline(self, name: str, path: KeyPath) -> ContainerOutline:
        mounts = {volume: mount.path for volume, mount in self.mounts.items()}
        return ContainerOutline(name=name, path=path, variables=[*self.env], mounts=mounts)

    def check_in_stack(self, at: StackContext) -> None:
        if self.registry:
            with (at / "registry").checking():
                resolve_registry(at.stack, self.registry)
            if host := registry_of(self.image):
                (at / "image").refuse(f"`registry` says where the image is. Remove {host}/ from this.")


class InitContainerSettings(ProcessSettings):
    """A container that must end well before the next one starts."""

    name: str
    """Unique among all the group's containers."""

    def check_in_stack(self, at: StackContext) -> None:
        super().check_in_stack(at)
        for name, _ in self.vault_urls:
            (at / "env" / name).refuse(
                "An init container has no identity, so it cannot read a vault. Use `fromConfig`."
            )


class ContainerSettings(ProcessSettings):
    """A container."""

    cpu: float = 1
    """In steps of 0.01."""
    memory_gb: float = 1.5
    """In steps of 0.1."""
    ports: tuple[PortSettings, ...] = ()
    """What it listens on."""
    liveness_probe: ProbeSettings | None = None
    """The container is restarted when this fails. Default: only when it exits."""
    readiness_probe: ProbeSettings | None = None
    """The container gets no traffic while this fails. Default: it always does."""

    @property
    def listening(self) -> list[Port]:
        return [Port(**dict(port)) for port in self.ports]

    def outline(self, name: str, path: KeyPath) -> ContainerOutline:
        plain = super().outline(name, path)
        return replace(plain, cpu=self.cpu, memory_gb=self.memory_gb, ports=self.listening)


class VolumeSettings(Settings):
    """A file share, files that hold secrets, or else an empty folder that lasts as long as the group."""

    share: Ref | None = None
    """`ACCOUNT/SHARE` of `storageAccounts`, or a share's ARM id."""
    secrets: dict[str, FromConfig] | None = Field(default=None, min_length=1)
    """The content of each file, by its name."""

    def check_in_stack(self, at: StackContext) -> None:
        if self.share and self.secrets:
            at.refuse("A volume is a `share` or holds `secrets`. Make two volumes.")
        if self.share:
            with (at / "share").checking():
                resolve_share(at.stack, self.share)
        for name in self.secrets or ():
            with (at / "secrets" / name).checking():
                SECRET_FILE.check(name)
