"""A container registry, created or existing.

Builds: a guard, the registry, and for each puller and pusher a role with its gate.
"""

from typing import Any, overload

import pulumi
from pulumi_azure_native import containerregistry

from keylatch.azure.access.grants import ExistingArgs, Grant, ScopeGrants
from keylatch.azure.access.principal import Grantee, GranteeField
from keylatch.azure.base.resources import find_by_id, lasting_outputs
from keylatch.azure.registry.facts import REGISTRY
from keylatch.azure.registry.spec import RegistrySpec
from keylatch.azure.registry.wire import FIND_REGISTRY
from keylatch.azure.resource_group.component import PlacedArgs, placement_guard
from keylatch.azure.roles import PULL_IMAGES, PUSH_IMAGES, READ_REPOSITORIES
from keylatch.core.arguments import arguments, keywords_of
from keylatch.core.component import Component
from keylatch.core.spec import Items


class ImageRegistry(Component):
    how_to_get = "For one that exists, pass `ExistingRegistry(name, id=...)`."

    id: pulumi.Output[str]
    login_server: pulumi.Output[str]
    _grants: ScopeGrants
    _pulling = PULL_IMAGES

    def grant_pull(self, identity: Grantee) -> Grant:
        """The same grant asked for twice is made once."""
        return self._grants.grant(identity, self._pulling)


class RegistryArgs(RegistrySpec, PlacedArgs):
    pullers: Items[GranteeField] = ()
    pushers: Items[GranteeField] = ()


class Registry(ImageRegistry):
    """A container registry. It has no admin password and no anonymous pulls."""

    follows_stack_protection = True

    @overload
    def __init__(
        self, resource_name: str, args: RegistryArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None: ...
    @overload
    @keywords_of(RegistryArgs)
    def __init__(self) -> None: ...
    def __init__(self, resource_name: str, args: object = None, opts: Any = None, **keywords: Any) -> None:
        args = arguments(RegistryArgs, resource_name, args, keywords)
        super().__init__("keylatch:azure:Registry", resource_name, opts, renamed_from=args.renamed_from)
        name = self.pulumi_resource_name
        group = args.resource_group
        deployed_id = self.deployed_id(name, REGISTRY)
        guard = placement_guard(self, args, deployed_id, noun="registry", contents="images")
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
        lasting = lasting_outputs(self, self.registry, containerregistry.get_registry_output, "registry_name")
        self.login_server = lasting(lambda found: found.login_server)
        self._grants = ScopeGrants(self, self.id)
        for puller in args.pullers:
            self.grant_pull(puller)
        for pusher in args.pushers:
            self.grant_push(pusher)
        self.register_outputs({"id": self.id, "loginServer": self.login_server})

    def grant_push(self, identity: Grantee) -> Grant:
        """Allows pushing and pulling."""
        return self._grants.grant(identity, PUSH_IMAGES)


class ExistingRegistryArgs(ExistingArgs):
    pass


class ExistingRegistry(ImageRegistry):
    """A registry that another team owns."""

    @overload
    def __init__(
        self, resource_name: str, args: ExistingRegistryArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None: ...
    @overload
    @keywords_of(ExistingRegistryArgs)
    def __init__(self) -> None: ...
    def __init__(self, resource_name: str, args: object = None, opts: Any = None, **keywords: Any) -> None:
        args = arguments(ExistingRegistryArgs, resource_name, args, keywords)
        super().__init__("keylatch:azure:ExistingRegistry", resource_name, opts)
        found = find_by_id(self, FIND_REGISTRY, args.id)
        self.id = pulumi.Output.from_input(found.id)
        self.login_server = pulumi.Output.from_input(found.login_server)
        self._grants = ScopeGrants(self, self.id, external=args.external_grants)
        self._pulling = READ_REPOSITORIES if found.repository_permissions else PULL_IMAGES
        self.register_outputs({})
