"""A container registry, created or existing.

Builds: a guard, the registry, and for each puller and pusher a role with its gate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pulumi
from pulumi_azure_native import containerregistry

from keylatch.azure.access.grants import Grant, ScopeGrants
from keylatch.azure.access.principal import Identity
from keylatch.azure.base.names import REGISTRY
from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.base.wire import ById
from keylatch.azure.registry.wire import FIND_REGISTRY
from keylatch.azure.resource_group.component import ResourceGroup, Tags, group_and_name, placement_guard
from keylatch.azure.roles import PULL_IMAGES, PUSH_IMAGES, READ_REPOSITORIES
from keylatch.core import consent as holders
from keylatch.core.component import Component
from keylatch.core.resources import known_in_preview, look_up, refusing


class ImageRegistry(Component):
    id: pulumi.Output[str]
    login_server: pulumi.Output[str]
    _grants: ScopeGrants
    _pulling = PULL_IMAGES

    def grant_pull(self, identity: Identity) -> Grant:
        """The same grant asked for twice is made once."""
        return self._grants.grant(identity, self._pulling)


@dataclass(frozen=True, kw_only=True)
class RegistryArgs:
    resource_group: ResourceGroup
    name: str | None = None
    """Defaults to the component's name, which must then be letters and digits, with a random suffix."""
    sku: Literal["basic", "standard", "premium"] = "basic"
    pullers: Sequence[Identity] = ()
    pushers: Sequence[Identity] = ()
    renamed_from: str | None = None
    """The name that it was first deployed under."""
    allow_replace: bool = False
    tags: Tags | None = None


class Registry(ImageRegistry):
    def __init__(self, name: str, args: RegistryArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("keylatch:azure:Registry", name, opts, renamed_from=args.renamed_from)
        name = self.pulumi_resource_name
        with refusing():
            REGISTRY.check_entry(name, args.name)
        group = args.resource_group
        guard = placement_guard(
            self,
            group,
            deployed_id=self.deployed_id(name, holders.REGISTRY),
            noun="registry",
            contents="images",
            name=args.name,
            allow_replace=args.allow_replace,
        )
        self.registry = containerregistry.Registry(
            name,
            registry_name=args.name,
            resource_group_name=group.name,
            location=group.location,
            sku=containerregistry.SkuArgs(name=args.sku.capitalize()),
            admin_user_enabled=False,
            anonymous_pull_enabled=False,
            tags=args.tags,
            opts=guard.options().merge(guard.new_one_first(args.name)),
        )
        self.id = self.registry.id
        self.login_server = known_in_preview(
            self.registry, self.registry.login_server, self._ask_for_login_server
        )
        self._grants = ScopeGrants(self, self.id)
        for puller in args.pullers:
            self.grant_pull(puller)
        for pusher in args.pushers:
            self.grant_push(pusher)
        self.register_outputs({"id": self.id, "loginServer": self.login_server})

    def grant_push(self, identity: Identity) -> Grant:
        """Pushing and pulling."""
        return self._grants.grant(identity, PUSH_IMAGES)

    def _ask_for_login_server(self, registry_id: str) -> pulumi.Output[str]:
        group, name = group_and_name(registry_id)
        return containerregistry.get_registry_output(
            resource_group_name=group, registry_name=name, opts=pulumi.InvokeOutputOptions(parent=self)
        ).login_server


@dataclass(frozen=True, kw_only=True)
class ExistingRegistryArgs:
    id: str
    external_grants: bool = False
    """Its owner grants. The stack then only waits, and says which grant is missing."""


class ExistingRegistry(ImageRegistry):
    def __init__(
        self, name: str, args: ExistingRegistryArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("keylatch:azure:ExistingRegistry", name, opts)
        found = look_up(FIND_REGISTRY, ById(id=args.id), azure_plugin(self))
        self.id = pulumi.Output.from_input(found.id)
        self.login_server = pulumi.Output.from_input(found.login_server)
        self._grants = ScopeGrants(self, self.id, external=args.external_grants)
        self._pulling = READ_REPOSITORIES if found.repository_permissions else PULL_IMAGES
        self.register_outputs({})
