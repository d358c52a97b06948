"""A vault that another team owns. It is looked up with Reader, and only its grants are ever changed."""

import re
from typing import Any, cast, overload

import pulumi

from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.vault.access_policies import PolicyGrants
from keylatch.azure.vault.base import (
    OBJECT_TYPES,
    Vault,
    VaultCertificate,
    VaultKey,
    VaultObject,
    VaultSecret,
)
from keylatch.azure.vault.encryption_keys import KeyFacts
from keylatch.azure.vault.grants import RoleGrants
from keylatch.azure.vault.stack_vaults import stack_vaults
from keylatch.azure.vault.wire import (
    FIND_KEY,
    FIND_VAULT,
    VAULT_KEY_VERSION,
    FindKeyArguments,
    FindVaultArguments,
)
from keylatch.core import names
from keylatch.core.arguments import ComponentArgs, arguments, keywords_of
from keylatch.core.errors import Refusal
from keylatch.core.references import ArmId, ObjectKind
from keylatch.core.resources import PluginResource, look_up, unprotected


class ExistingVaultArgs(ComponentArgs):
    vault: str
    """Its ARM id, or its name. It is looked up while the program runs, so it cannot be an Output."""
    external_grants: bool = False
    """Its owner grants. The stack then only waits, and says which grant is missing."""


class ExistingVault(Vault):
    """A vault that another team owns."""

    @overload
    def __init__(
        self, resource_name: str, args: ExistingVaultArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None: ...
    @overload
    @keywords_of(ExistingVaultArgs)
    def __init__(self) -> None: ...
    def __init__(self, resource_name: str, args: object = None, opts: Any = None, **keywords: Any) -> None:
        args = arguments(ExistingVaultArgs, resource_name, args, keywords)
        super().__init__("keylatch:azure:ExistingVault", resource_name, opts)
        self.found = look_up(FIND_VAULT, FindVaultArguments(vault=args.vault), azure_plugin(self))
        self.id = pulumi.Output.from_input(self.found.id)
        self.name = pulumi.Output.from_input(self.found.name)
        self.expected_name = self.name.apply(str.lower)
        self.deployed_name = self.found.name.lower()
        self.uri = pulumi.Output.from_input(self.found.uri)
        self.facts = self.found
        self._objects: dict[tuple[ObjectKind, str, str | None], VaultObject] = {}
        vault_id, kind = self.id, RoleGrants if self.found.rbac else PolicyGrants
        if not (self.found.rbac or args.external_grants):
            vault_id = azure_plugin(self).selector("subscription_id").apply(self._in_subscription)
        self._grants = kind(self, vault_id, deployed_id=self.found.id, external=args.external_grants)
        stack_vaults().identify(self, self.found.id)
        self.register_outputs({})

    def key(self, name: str, version: str | None = None) -> VaultKey:
        """`version` pins its `id`. Default: the version that is current when the stack first uses the key."""
        return cast(VaultKey, self.object(ObjectKind.KEY, name, version))

    def secret(self, name: str, version: str | None = None) -> VaultSecret:
        """Without `version` it has only a `versionless_id`."""
        return cast(VaultSecret, self.object(ObjectKind.SECRET, name, version))

    def certificate(self, name: str, version: str | None = None) -> VaultCertificate:
        """Without `version` it has only a `versionless_id`."""
        return cast(VaultCertificate, self.object(ObjectKind.CERTIFICATE, name, version))

    def object(self, kind: ObjectKind, name: str, version: str | None = None) -> VaultObject:
        with self.refusing(f"A {kind.noun} of the vault {self.entry}"):
            _check_address(name, version)

        def find_version() -> pulumi.Output[str]:
            if version is not None:
                return pulumi.Output.from_input(version)
            if kind is not ObjectKind.KEY:
                raise pulumi.RunError(
                    f"The version of the {kind.noun} {name} is not known. Give `version`, or use "
                    "`versionless_id`."
                )
            inputs = {"key_id": f"{self.found.id}/keys/{name}"}
            options = unprotected(self.child_options(provider=azure_plugin(self)))
            pin_name = f"{self.pulumi_resource_name}/keys/{name}/version"
            return PluginResource(VAULT_KEY_VERSION, pin_name, inputs, options).output("version")

        return self._objects.setdefault(
            (kind, name.lower(), version),
            OBJECT_TYPES[kind](self, name, find_version, is_pinned=version is not None),
        )

    def key_named(self, name: str) -> VaultKey:
        return self.key(name)

    def key_facts(self, key: VaultKey) -> KeyFacts:
        wanted = FindKeyArguments(id=f"{self.found.id}/keys/{key.name}")
        return look_up(FIND_KEY, wanted, azure_plugin(self))

    def _in_subscription(self, subscription_id: str) -> str:
        """azure-native names an access policy's vault without its subscription."""
        if ArmId.split(self.found.id).subscription.lower() != subscription_id.lower():
            setting = "`grants: external`" if self._is_in_the_file else "`external_grants=True`"
            raise pulumi.RunError(
                f"The vault {self.found.name} uses access policies and is in another subscription, where "
                f"this provider cannot write them. Have its owner grant, and set {setting}."
            )
        return self.found.id


def _check_address(name: object, version: object) -> None:
    if not isinstance(name, str) or not isinstance(version, str | None):
        raise Refusal("Give its name and version as plain text, not as an Output.")
    names.VAULT_OBJECT.check(name)
    if version is not None and not re.fullmatch(r"[0-9a-fA-F]{32}", version):
        raise Refusal(
            f"{names.shown(version)} is not a valid version. Give the 32 characters that end its URL."
        )
