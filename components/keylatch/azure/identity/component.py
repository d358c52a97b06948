"""A user-assigned managed identity, created or existing. It can be granted access before anything uses it."""

from dataclasses import dataclass, replace

import pulumi
from pulumi_azure_native import managedidentity

from keylatch.azure.access.principal import Principal
from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.identity.wire import FIND_IDENTITY, FindIdentityArguments
from keylatch.azure.resource_group.component import ResourceGroup
from keylatch.core.component import Component
from keylatch.core.resources import known_in_preview, look_up
from keylatch.core.spec import Tags


@dataclass(frozen=True, kw_only=True)
class ManagedIdentityArgs:
    resource_group: ResourceGroup
    name: pulumi.Input[str] | None = None
    """Defaults to the component's name with a random suffix."""
    tags: Tags | None = None
    known_as: str | None = None
    """What its grants are named after, where the component's name is not unique in the stack."""
    renamed_from: str | None = None
    """The name that it was first deployed under. With `known_as`, what that was before."""


class ManagedIdentity(Component):
    id: pulumi.Output[str]
    name: pulumi.Output[str]
    principal_id: pulumi.Output[str]
    """What grants take."""
    client_id: pulumi.Output[str]
    """What programs sign in with."""
    principal: Principal

    def __init__(
        self, name: str, args: ManagedIdentityArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__(
            "keylatch:azure:ManagedIdentity",
            name,
            opts,
            renamed_from=None if args.known_as else args.renamed_from,
        )
        name = self.pulumi_resource_name
        deployed = self.deployed_id(f"{name}-", "azure-native:managedidentity:UserAssignedIdentity") or ""
        old_name = deployed.rpartition("/")[2].lower()
        is_replaced = isinstance(args.name, str) and old_name not in ("", args.name.lower())
        # What is encrypted needs the old one until it has moved, and the provider would delete that first.
        order = pulumi.ResourceOptions(delete_before_replace=False if is_replaced else None)
        self.identity = managedidentity.UserAssignedIdentity(
            f"{name}-",
            resource_name_=args.name,
            resource_group_name=args.resource_group.name,
            location=args.resource_group.location,
            tags=args.tags,
            opts=self.child_options().merge(order),
        )

        def ask(identity_id: str) -> pulumi.Output[managedidentity.GetUserAssignedIdentityResult]:
            parts = identity_id.split("/")
            return managedidentity.get_user_assigned_identity_output(
                resource_group_name=parts[4],
                resource_name=parts[-1],
                opts=pulumi.InvokeOutputOptions(parent=self),
            )

        self.id, self.name = self.identity.id, self.identity.name
        self.principal_id = known_in_preview(
            self.identity, self.identity.principal_id, lambda id_: ask(id_).principal_id
        )
        self.client_id = known_in_preview(
            self.identity, self.identity.client_id, lambda id_: ask(id_).client_id
        )
        principal = Principal(
            name, self.principal_id, identity_id=self.id, declared_as=self.entry, is_replaced=is_replaced
        )
        if args.known_as:
            principal = replace(
                principal, name=args.known_as, renamed_from=args.renamed_from, declared_as=None
            )
        self.principal = principal
        self.register_outputs({"id": self.id, "principalId": self.principal_id, "clientId": self.client_id})


class ExistingIdentity(Component):
    """An identity that another team owns, in any subscription of the tenant."""

    def __init__(self, name: str, identity_id: str, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("keylatch:azure:ExistingIdentity", name, opts)
        found = look_up(FIND_IDENTITY, FindIdentityArguments(id=identity_id), azure_plugin(self))
        self.id: pulumi.Output[str] = pulumi.Output.from_input(found.id)
        self.principal_id: pulumi.Output[str] = pulumi.Output.from_input(found.principal_id)
        self.client_id: pulumi.Output[str] = pulumi.Output.from_input(found.client_id)
        self.principal = replace(Principal.of(found.principal_id, "ServicePrincipal"), identity_id=found.id)
        self.register_outputs({})


def own_identity(
    owner: Component,
    resource_group: ResourceGroup,
    *,
    known_as: str,
    declared_as: str,
    tags: Tags | None = None,
    suffix: str = "identity",
    protect: bool = False,
) -> ManagedIdentity:
    """A user-assigned identity, since only that can be granted before `owner`'s resource exists.

    `known_as` follows from the owner's Pulumi name, and `declared_as` in the same way from its entry.
    """
    args = ManagedIdentityArgs(resource_group=resource_group, tags=tags, known_as=known_as)
    # Left unset, it follows the owner's.
    options = owner.child_options().merge(pulumi.ResourceOptions(protect=protect or None))
    identity = ManagedIdentity(f"{owner.pulumi_resource_name}-{suffix}", args, options)
    identity.principal = replace(identity.principal, declared_as=declared_as)
    return identity
