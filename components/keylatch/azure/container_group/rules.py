"""What Container Instances accepts.

From "Resource availability and quota limits", "Troubleshoot common issues" and "Encrypt deployment data"
in its documentation.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from keylatch.azure.base.names import LOWER_CASE, ResourceName
from keylatch.azure.vault.encryption_keys import KeyNeeds
from keylatch.core import names
from keylatch.core.azure_clouds import US_GOVERNMENT, cloud_named
from keylatch.core.errors import Refusal

RestartPolicy = Literal["always", "onFailure", "never"]
PortProtocol = Literal["tcp", "udp"]
Path = tuple[str | int, ...]
Problem = tuple[Path, str]
"""Where it stands in a group's entry, and what is wrong there."""

KEY_NEEDS = KeyNeeds("Container Instances")
# Only an identity is let through a firewall as a trusted service.
SERVICE_PRINCIPAL_KEY_NEEDS = replace(KEY_NEEDS, service="The service principal", network="open")
SERVICE_PRINCIPAL_NEEDS_POLICIES = (
    "Only an access policy can admit the service's own principal, and with an RBAC vault Azure answers a "
    "bare 500. Remove `encryptionPrincipal`, or use a vault whose `authorization` is accessPolicies."
)

GROUP = ResourceName("container group", 1, 63, *LOWER_CASE, separator="-")
CONTAINER = ResourceName("container", 1, 63, *LOWER_CASE)
VOLUME = ResourceName("volume", 1, 63, *LOWER_CASE)
DNS_LABEL = ResourceName(
    "DNS label",
    5,
    63,
    r"[A-Za-z][A-Za-z0-9-]*[A-Za-z0-9]",
    "letters, digits and inner hyphens, a letter first",
)
# As the service's own refusal words it (Azure/azure-cli issue 21047). Its documentation says otherwise.
VARIABLE = ResourceName("variable", 1, 63, r"[A-Za-z_]\w*", "letters, digits and underscores, no digit first")
SECRET_FILE = ResourceName(
    "secret file", 1, 253, r"(?!\.+$)[\w.-]+", "letters, digits, dots, hyphens and underscores"
)

MOST_CONTAINERS = 60
MOST_VOLUMES = 20
MOST_PORTS = 5
MOST_TAGS = 49
"""Azure takes 50, and one records the group's layout."""
_SIZES = {"cpu": ("CPUs", 31, Decimal("0.01")), "memoryGb": ("GB of memory", 240, Decimal("0.1"))}


@dataclass(frozen=True)
class Port:
    port: int
    protocol: PortProtocol = "tcp"
    expose: bool = True
    """False keeps it off the group's address. The other containers still reach it on localhost."""


@dataclass(frozen=True, kw_only=True)
class ContainerOutline:
    name: str
    path: Path
    variables: Sequence[str]
    mounts: Mapping[str, str]
    """The path of each volume."""
    ports: Sequence[Port] = ()
    cpu: float | None = None
    memory_gb: float | None = None
    """An init container has no size."""


@dataclass(frozen=True, kw_only=True)
class GroupOutline:
    """As much of a group as can be judged without a cloud, from a stack file or from Python."""

    containers: Sequence[ContainerOutline]
    volumes: Collection[str]
    tags: Collection[str]
    in_subnet: bool
    public: bool
    dns_label: str | None

    @property
    def exposed_ports(self) -> list[Port]:
        return [port for container in self.containers for port in container.ports if port.expose]


def problems(group: GroupOutline) -> Iterator[Problem]:
    for check in (_names, _counts, _sizes, _ports, _address, _mounts):
        yield from check(group)


def identity_name(entry: str) -> str:
    """What the grants of a group's own identity are named after."""
    return f"containerGroups/{entry}"


def registry_of(image: str) -> str | None:
    """The host that an image's name begins with, by Docker's rule."""
    first, slash, _ = image.partition("/")
    return first.lower() if slash and re.search(r"[.:]|^localhost$", first) else None


def check_identity_in_subnet(cloud: str | None) -> None:
    if cloud and cloud_named(cloud) is US_GOVERNMENT:
        raise Refusal(
            "In Azure Government a container group in a subnet cannot have a managed identity. Leave out the "
            "subnet, or do without the identity: encrypt through `encryptionPrincipal`, pull through "
            "`registryLogins`, and pass secrets as secure variables."
        )


def check_zone(zone: str, location: str, offered: Sequence[str]) -> None:
    if not offered:
        raise Refusal(f"{location} has no availability zones. Remove `zone`.")
    if zone not in offered:
        raise Refusal(f"{location} has no zone {zone}. Set `zone` to one of {', '.join(offered)}.")


def _named(rule: ResourceName, name: str, path: Path) -> Iterator[Problem]:
    try:
        rule.check(name)
    except Refusal as refusal:
        yield path, str(refusal)


def _names(group: GroupOutline) -> Iterator[Problem]:
    taken: set[str] = set()
    for container in group.containers:
        yield from _named(CONTAINER, container.name, container.path)
        if container.name in taken:
            yield container.path, f"Another container is named {container.name}. Rename one of them."
        taken.add(container.name)
        for index, variable in enumerate(container.variables):
            path = (*container.path, "env", variable)
            yield from _named(VARIABLE, variable, path)
            if variable in container.variables[:index]:
                yield path, f"{variable} is given both as a plain and as a secure variable. Keep one."
    for volume in group.volumes:
        yield from _named(VOLUME, volume, ("volumes", volume))
    if group.dns_label is not None:
        yield from _named(DNS_LABEL, group.dns_label, ("dnsLabel",))


def _counts(group: GroupOutline) -> Iterator[Problem]:
    if all(container.cpu is None for container in group.containers):
        yield ("containers",), "A group needs a container. Add one, like `web: {image: IMAGE}`."
    for key, count, most in (
        ("containers", len(group.containers), MOST_CONTAINERS),
        ("volumes", len(group.volumes), MOST_VOLUMES),
    ):
        if count > most:
            yield (key,), f"These are {count} {key}, and a group takes {most}. Split the group."
    if len(group.tags) > MOST_TAGS:
        yield (
            ("tags",),
            f"Azure takes 50 tags, Keylatch's own among them. Remove {len(group.tags) - MOST_TAGS}.",
        )


def _sizes(group: GroupOutline) -> Iterator[Problem]:
    for key, (unit, most, step) in _SIZES.items():
        total = Decimal()
        for container in group.containers:
            if (given := container.cpu if key == "cpu" else container.memory_gb) is None:
                continue
            size = Decimal(str(given))
            total += size
            if size <= 0 or (size <= most and size % step):
                yield (*container.path, key), f"{given:g} is not allowed. Use a positive multiple of {step}."
        if total > most:
            message = f"Together they ask for {total.normalize():f} {unit}, and a group gets at most {most}."
            yield ("containers",), f"{message} Ask for less, or split the group."


def _ports(group: GroupOutline) -> Iterator[Problem]:
    listeners: dict[tuple[int, str], str] = {}
    for container in group.containers:
        for index, port in enumerate(container.ports):
            path, key = (*container.path, "ports", index), (port.port, port.protocol)
            if not 0 < port.port < 65536:
                yield path, f"{port.port} is no port. Use 1 to 65535."
            elif key in listeners:
                yield (
                    path,
                    (
                        f"The container {listeners[key]} has {port.protocol} port {port.port} already. "
                        "A group has one address, and Azure maps no ports: make this one listen on another."
                    ),
                )
            listeners.setdefault(key, container.name)


def _address(group: GroupOutline) -> Iterator[Problem]:
    exposed = len(group.exposed_ports)
    if group.public and group.in_subnet:
        yield ("public",), "A group in a subnet cannot have a public address. Remove `public` or `subnet`."
    elif group.public and not exposed:
        yield ("public",), "A public address needs a port to expose. Give a container `ports`."
    if group.dns_label is not None and not group.public:
        yield ("dnsLabel",), "Only a public address has a DNS label. Set `public: true`, or remove this."
    if (group.public or group.in_subnet) and exposed > MOST_PORTS:
        yield (
            ("containers",),
            (
                f"They expose {exposed} ports, and an address takes {MOST_PORTS}. "
                "Write `{port: N, expose: false}` for those that only the other containers use."
            ),
        )


def _mounts(group: GroupOutline) -> Iterator[Problem]:
    for container in group.containers:
        mounted: dict[str, str] = {}
        for volume, folder in container.mounts.items():
            path = (*container.path, "mounts", volume)
            if volume not in group.volumes:
                yield path, f"{volume!r} is not in `volumes`. {names.choices(volume, group.volumes)}"
            if not folder.startswith("/") or ":" in folder:
                yield path, f"{names.shown(folder)} is no mount path. Begin it with / and use no colon."
            elif (other := mounted.setdefault(folder.rstrip("/"), volume)) != volume:
                yield path, f"The volume {other} is mounted at {folder} already. Choose another path."
