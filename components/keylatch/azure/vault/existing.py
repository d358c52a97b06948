"""A vault that another team owns. It is looked up with Reader, and only its grants are ever changed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import pulumi

from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.roles import Permissions
from keylatch.azure.vault.base import OBJECT_TYPES, Vault, VaultObject
from keylatch.azure.vault.exclusive_access import note_reference
from keylatch.azure.vault.grants import PolicyGrants, RoleGrants
from keylatch.azure.vault.stack_vaults import stack_vaults
from keylatch.azure.vault.wire import FIND_VAULT, VAULT_KEY_VERSION, FindVaultArguments
from keylatch.core.references import ObjectKind
from keylatch.core.resources import PluginResource, look_up, unprotected


@dataclass(frozen=True, kw_only=True)
class ExistingVaultArgs:
    vault: str
    """Its ARM id, or its name."""
    external_grants: bool = False
    """Its owner grants. The stack then only waits, and says which grant is missing."""
    planned_permissions: Mapping[str, Permissions] = field(default_factory=dict)
    protected_policies: Collection[str] = ()
    """Both as in `KeyVaultArgs`."""


class ExistingVault(Vault):
    def __init__(
        self, name: str, args: ExistingVaultArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("keylatch:azure:ExistingVault", name, opts)
        self.found = look_up(FIND_VAULT, FindVaultArguments(vault=args.vault), azure_plugin(self))
        self.id = pulumi.Output.from_input(self.found.id)
        self.name = pulumi.Output.from_input(self.found.name)
        self.expected_name = self.name.apply(str.lower)
        self.deployed_name = self.found.name.lower()
        self.uri = pulumi.Output.from_input(self.found.uri)
        self._objects: dict[tuple[ObjectKind, str, str | None], VaultObject] = {}
        if self.found.rbac:
            self._grants = RoleGrants(self, self.id, deployed_id=self.found.id, external=args.external_grants)
        else:
            vault_id = self.id
            if not args.external_grants:
                vault_id = azure_plugin(self).selector("subscription_id").apply(self._in_subscription)
            self._grants = PolicyGrants(
                self,
                vault_id,
                args.planned_permissions,
                deployed_id=self.found.id,
                protected=args.protected_policies,
                external=args.external_grants,
            )
        stack_vaults().declared.append(self)
        note_reference(self, self.found.id)
        self.register_outputs({})

    def object(self, kind: ObjectKind, name: str, version: str | None = None) -> VaultObject:
        """Without `version`, a key's is the one that is current when the stack first uses it."""

        def find_version() -> pulumi.Output[str]:
            if version is not None:
                return pulumi.Output.from_input(version)
            if kind is not ObjectKind.KEY:
                raise pulumi.RunError(
                    f"The version of the {kind.noun} {name} is not known. Use `versionless_id`."
                )
            inputs = {"key_id": f"{self.found.id}/keys/{name}"}
            options = unprotected(self.child_options(provider=azure_plugin(self)))
            pin_name = f"{self.pulumi_resource_name}/keys/{name}/version"
            return PluginResource(VAULT_KEY_VERSION, pin_name, inputs, options).output("version")

        return self._objects.setdefault(
            (kind, name.lower(), version), OBJECT_TYPES[kind](self, kind, name, find_version)
        )

    def key_named(self, name: str) -> VaultObject:
        return self.key(name)

    def _in_subscription(self, subscription_id: str) -> str:
        """azure-native names an access policy's vault without its subscription."""
        if self.found.id.split("/")[2].lower() != subscription_id.lower():
            raise pulumi.RunError(
                f"The vault {self.found.name} uses access policies and is in another subscription, where "
                "this provider cannot write them. Have its owner grant, and set `grants: external`."
            )
        return self.found.id
