"""The `containerGroups` section."""

from collections.abc import Iterable, Iterator
from typing import Literal

from keylatch.azure.access.settings import DirectoryPrincipal
from keylatch.azure.base.spec import check_azure_tags
from keylatch.azure.container_group import rules as rules
from keylatch.azure.container_group.containers import (
    ContainerSettings,
    FromConfig,
    InitContainerSettings,
    ProcessSettings,
    VolumeSettings,
)
from keylatch.azure.identity.spec import IDENTITIES
from keylatch.azure.logs.spec import resolve_workspace
from keylatch.azure.network.needs import SubnetNeed
from keylatch.azure.roles import Intent
from keylatch.azure.storage.spec import OwnShare, resolve_share
from keylatch.azure.vault.needs import ImplicitIdentity, VaultNeed, check_encryption_key, find_own_object
from keylatch.core import names
from keylatch.core.azure_clouds import CLOUDS
from keylatch.core.errors import Refusal
from keylatch.core.fields import Ref
from keylatch.core.findings import KeyPath
from keylatch.core.ownership import STACK_TAG
from keylatch.core.references import IDENTITY_TYPE, ObjectKind, Reference
from keylatch.core.spec import Entry, Tags
from keylatch.rules.subnet_uses import CONTAINER_GROUPS
from keylatch.stack.model import Settings, StackContext, entries
from keylatch.stack.resolve import resolve_azure


class RegistryLoginSettings(Settings):
    """A user name and password for a registry."""

    username: str
    """Who pulls."""
    password: FromConfig
    """The password or token."""


class ContainerGroupSettings(Entry, Settings):
    """Linux containers that share a host and an address, on Azure Container Instances."""

    cloud = "azure"

    name: str | None = None
    """Its name in Azure. Default: the entry's name and a random suffix."""
    containers: dict[str, ContainerSettings]
    """They run side by side."""
    init_containers: tuple[InitContainerSettings, ...] = ()
    """They run first, one after the other."""
    volumes: dict[str, VolumeSettings] = {}
    """What the containers can mount."""
    restart_policy: rules.RestartPolicy = "always"
    """When a container that has exited is started again."""
    zone: Literal[1, 2, 3] | None = None
    """Its availability zone, in a region that has them. Default: Azure chooses."""
    subnet: Ref | None = None
    """Gives it a private address in a subnet of `network`, or in one named by ARM id. Default: none."""
    public: bool = False
    """Gives it an address that the whole internet reaches."""
    dns_label: str | None = None
    """The start of the public address's host name, unique in the region. Default: no host name."""
    encryption_key: Ref | None = None
    """The RSA key that encrypts its definition, secrets and logs. Default: Microsoft's keys."""
    encryption_principal: DirectoryPrincipal | None = None
    """The tenant's "Azure Container Instance Service", to reach the key as that. Default: `identity`."""
    identity: Ref | None = None
    """An entry of `identities`, or an identity's ARM id. Default: one is made if the group needs it."""
    reads: tuple[Ref, ...] = ()
    """Secrets, certificates and keys that the containers may read from their vaults as they run."""
    registry_logins: dict[str, RegistryLoginSettings] = {}
    """Log-ins by the registry's host name. For an Azure registry, prefer a container's `registry`."""
    log_workspace: Ref | None = None
    """The entry of `logWorkspaces`, or the ARM id, that gets its logs. Default: they go with the group."""
    tags: Tags = {}
    """Added to the stack's tags."""

    def fixed_name(self, entry: str) -> str | None:
        return self.name

    def readable(self) -> Iterator[tuple[KeyPath, Reference]]:
        for index, reference in enumerate(self.reads):
            yield ("reads", index), reference
        for container, settings in self.containers.items():
            for name, reference in settings.vault_urls:
                yield ("containers", container, "env", name, "urlOf"), reference

    def vault_needs(self, path: KeyPath) -> Iterable[VaultNeed]:
        itself = self.identity or ImplicitIdentity(path)
        if self.encryption_key:
            who = self.encryption_principal or itself
            yield VaultNeed(who, self.encryption_key, Intent.WRAP, (*path, "encryptionKey"))
        for inner, reference in self.readable():
            yield VaultNeed(itself, reference, Intent.READ, (*path, *inner))

    def subnet_needs(self, path: KeyPath) -> Iterable[SubnetNeed]:
        if self.subnet:
            by = f"the container group {path[-1]}"
            yield SubnetNeed(self.subnet, CONTAINER_GROUPS, (*path, "subnet"), by, addresses=1)

    def check_in_stack(self, at: StackContext) -> None:
        check_azure_tags(self.tags, at / "tags")
        self._check_names(at)
        if self.log_workspace:
            with (at / "logWorkspace").checking():
                resolve_workspace(at.stack, self.log_workspace)
        self._check_outline(at)
        self._check_encryption(at)
        self._check_identity(at)
        self._check_log_ins(at)
        self._check_firewalls(at)

    def _processes(self) -> Iterator[tuple[str, KeyPath, ProcessSettings]]:
        for index, early in enumerate(self.init_containers):
            yield early.name, ("initContainers", index), early
        for name, container in self.containers.items():
            yield name, ("containers", name), container

    def _check_names(self, at: StackContext) -> None:
        if names.ENTRY.allows(at.entry) and not (at / "name").failed_validation:
            with (at if self.name is None else at / "name").checking():
                rules.GROUP.check_entry(at.entry, self.name)
        if self.dns_label:
            groups, label = at.stack[GROUPS].items(), self.dns_label.lower()
            first = next(entry for entry, each in groups if (each.dns_label or "").lower() == label)
            if first != at.entry:
                (at / "dnsLabel").refuse(f"The group {first} has this label already. Choose another.")

    def _check_outline(self, at: StackContext) -> None:
        outline = rules.GroupOutline(
            containers=[each.outline(name, path) for name, path, each in self._processes()],
            volumes=self.volumes,
            tags={*at.stack.tags, *self.tags, STACK_TAG},
            in_subnet=self.subnet is not None,
            public=self.public,
            dns_label=self.dns_label,
        )
        # These say that something is missing, which may only have been set aside for a mistake of its own.
        may_follow = {"containers": "containers", "public": "containers", "dnsLabel": "public"}
        for path, message in rules.problems(outline):
            cause = "volumes" if "mounts" in path else may_follow.get(str(path[-1]))
            if cause is None or (at / cause).has_no_errors:
                at.to((*at.path, *path)).refuse(message)

    def _check_encryption(self, at: StackContext) -> None:
        principal, key = self.encryption_principal, self.encryption_key
        if key:
            needs = rules.SERVICE_PRINCIPAL_KEY_NEEDS if principal else rules.KEY_NEEDS
            check_encryption_key(key, needs, at / "encryptionKey")
        if principal is None:
            return
        here = at / "encryptionPrincipal"
        if principal.type != "ServicePrincipal":
            (here / "type").refuse("The service's own principal is a ServicePrincipal. Write that.")
        if key is None and not (at / "encryptionKey").failed_validation:
            here.refuse("This serves only to reach an `encryptionKey`. Add one, or remove this.")
        own = key and find_own_object(at.stack, key, ObjectKind.KEY)
        if own and own.vault_settings.authorization == "rbac":
            here.refuse(rules.SERVICE_PRINCIPAL_NEEDS_POLICIES)

    def _check_identity(self, at: StackContext) -> None:
        # With a vault need, the stack reports a wrong identity there.
        if self.identity and all(need.who != self.identity for need in self.vault_needs(at.path)):
            with (at / "identity").checking():
                resolve_azure(self.identity, at.stack[IDENTITIES], "identities", IDENTITY_TYPE)
        has_identity = (
            self.identity
            or (self.encryption_key and not self.encryption_principal)
            or any(self.readable())
            or any(each.registry for _, _, each in self._processes())
        )
        if has_identity and self.subnet:
            with (at / "subnet").checking():
                rules.check_identity_in_subnet(at.config.values.get("azure-native:environment"))

    def _check_log_ins(self, at: StackContext) -> None:
        for server in self.registry_logins:
            if rules.registry_of(f"{server}/image") != server.lower():
                (at / "registryLogins" / server).refuse(
                    "This must be a registry's host name alone, like ghcr.io or index.docker.io."
                )
        logged_in = {server.lower() for server in self.registry_logins}
        private = tuple(f".{cloud.registry_suffix}" for cloud in CLOUDS)
        for _, path, each in self._processes():
            host = rules.registry_of(each.image) or ""
            if host.endswith(private) and host not in logged_in and not each.registry:
                at.to((*at.path, *path, "image")).warn(
                    f"Nothing logs in to {host}, so this works only if it allows anonymous pulls. "
                    "Give the container a `registry`."
                )

    def _check_firewalls(self, at: StackContext) -> None:
        """Containers are no trusted service: only the group's encryption is."""
        if not (at / "subnet").has_no_errors:
            return
        for name, volume in self.volumes.items():
            try:
                share = volume.share and resolve_share(at.stack, volume.share)
            except Refusal:
                continue
            firewall = share.account_settings.firewall if isinstance(share, OwnShare) else None
            if firewall and str(self.subnet).lower() not in {
                str(each).lower() for each in firewall.allow_subnets
            }:
                (at / "volumes" / name / "share").refuse(
                    "The storage account's firewall shuts this group out, so the share cannot be mounted. "
                    "Put the group in a `subnet`, and add that to the firewall's `allowSubnets`."
                )
        for path, reference in self.readable():
            own = find_own_object(at.stack, reference)
            if own and not own.vault_settings.admits(self.subnet):
                at.to((*at.path, *path)).warn(
                    f"The firewall of the vault {own.vault!r} does not admit this group's subnet. Unless the "
                    "containers call from an allowed address, they will get 403."
                )


GROUPS = entries("container_groups", ContainerGroupSettings, "Azure container groups.")
