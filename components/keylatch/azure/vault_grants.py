"""A vault's grants: roles scoped to an object, or each principal's one access policy."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import pulumi
from pulumi_azure_native import keyvault

from keylatch.azure.exclusive_access import ledger_of
from keylatch.azure.principal import Principal
from keylatch.azure.role_grant import RoleGrant
from keylatch.resources.azure_provider import azure_plugin
from keylatch.resources.base import Gate, carry
from keylatch.resources.component import Component
from keylatch.resources.conflicts import retrying_conflicts
from keylatch.rules.vault_access import WRAP_KEY, Access, Permissions
from keylatch.schema.grants import ACCESS_POLICY_GATE

T = TypeVar("T")


@dataclass(frozen=True)
class Grant:
    """Access that has been asked for. Whatever uses it must wait for `gates`."""

    gates: Sequence[Gate]

    def carry(self, value: pulumi.Input[T]) -> pulumi.Output[T]:
        """`value`, such that a resource that takes it waits until the grant works."""
        return carry(value, *self.gates)


class _Grants:
    def __init__(self, vault: Component, vault_id: pulumi.Output[str], *, external: bool) -> None:
        self._ledger = ledger_of(vault)
        self._vault, self._vault_id, self.external = vault, vault_id, external
        self._prefix = vault.pulumi_resource_name
        self._principals: dict[str, Principal] = {}
        self._gates: dict[object, Gate] = {}
        self._protected: dict[object, bool] = {}

    def _settle_protection(self, grant: object, principal: Principal, protect: bool) -> None:
        """A resource's options are fixed when it is declared, so a later `protect` would do nothing."""
        if protect > self._protected.setdefault(grant, protect) and not self.external:
            raise pulumi.RunError(
                f"{principal.current_name}'s grant on the vault {self._prefix} was declared without "
                "`protect`, and is now wanted with it. Ask for the protected one first, or list it in "
                "`protected_policies`."
            )

    def _proof(self, principal: Principal, key: str) -> dict[str, pulumi.Input[str]] | None:
        if principal.identity_id is None:
            return None
        return {
            "identityId": principal.identity_id,
            "keyId": pulumi.Output.concat(self._vault_id, "/keys/", key),
        }

    def _meet(self, principal: Principal) -> None:
        """Grants are merged by name, so two principals under one name would leave the second with nothing."""
        known = self._principals.setdefault(principal.name, principal)
        if known.object_id is not principal.object_id and not (
            isinstance(known.object_id, str) and known.object_id == principal.object_id
        ):
            raise pulumi.RunError(
                f"Two identities named {principal.name} are granted access to the vault {self._prefix}. "
                "Give one of them another name, or a `known_as`."
            )


class RoleGrants(_Grants):
    def __init__(self, vault: Component, vault_id: pulumi.Output[str], *, external: bool = False) -> None:
        super().__init__(vault, vault_id, external=external)
        self._roles: dict[tuple[str, str, str], RoleGrant] = {}

    def record(
        self,
        principal: Principal,
        access: Access,
        name: str = "",
        after: Sequence[pulumi.Resource] = (),
        protect: bool = False,
    ) -> RoleGrant:
        self._meet(principal)
        path = f"/{access.on}/{name}" if access.on else ""
        key = (path.lower(), access.role.id, principal.name)
        self._settle_protection(key, principal, protect)
        if key not in self._roles:
            self._roles[key] = RoleGrant(
                self._vault,
                f"{self._prefix}{path}",
                self._vault_id.apply(lambda vault_id: f"{vault_id}{path}"),
                principal,
                access.role,
                after=after,
                external=self.external,
                protect=protect,
            )
            self._ledger.note_role([principal.object_id], access.role.id, path)
        return self._roles[key]

    def grant(
        self,
        principal: Principal,
        accesses: Sequence[Access],
        name: str = "",
        after: Sequence[pulumi.Resource] = (),
        protect: bool = False,
    ) -> Grant:
        gates = []
        for access in accesses:
            role = self.record(principal, access, name, after, protect)
            # One role can serve two intents, and an owner's custom role may allow only one of them.
            if (role, access) not in self._gates:
                self._gates[role, access] = role.gate(
                    data_actions=access.data_actions,
                    purpose=access.purpose,
                    proof=self._proof(principal, name) if access is WRAP_KEY else None,
                )
                self._ledger.resources.append(self._gates[role, access])
            gates.append(self._gates[role, access])
        return Grant(gates)


class PolicyGrants(_Grants):
    """A principal's policy is written once, with its first grant and all that `planned` holds for it."""

    def __init__(
        self,
        vault: Component,
        vault_id: pulumi.Output[str],
        planned: Mapping[str, Permissions],
        *,
        protected: Collection[str] = (),
        after: Sequence[pulumi.Resource] = (),
        external: bool = False,
    ) -> None:
        super().__init__(vault, vault_id, external=external)
        self._protected.update(dict.fromkeys(protected, True))
        self._permissions = dict(planned)
        self._written = list(after)
        self._policies: dict[str, keyvault.AccessPolicy | None] = {}

    def record(
        self, principal: Principal, permissions: Permissions, protect: bool = False
    ) -> keyvault.AccessPolicy | None:
        self._meet(principal)
        self._settle_protection(principal.current_name, principal, protect)
        held = self._permissions.get(principal.current_name, Permissions())
        if principal.name not in self._policies:
            self._ledger.note_policy([principal.object_id])
            self._permissions[principal.current_name] = held | permissions
            self._policies[principal.name] = None if self.external else self._write(principal)
        elif not held.covers(permissions):
            raise pulumi.RunError(
                f"{principal.current_name} already has its one access policy on the vault {self._prefix}, "
                f"and now also needs {', '.join(permissions.flat())}. Give the vault all that it will need "
                f"up front, in `planned_permissions={{{principal.current_name!r}: Permissions.of(...)}}`."
            )
        return self._policies[principal.name]

    def grant(self, principal: Principal, permissions: Permissions, protect: bool = False) -> Grant:
        self.record(principal, permissions, protect)
        return self._gate(principal, "gate", self._permissions[principal.current_name])

    def grant_wrap(
        self, principal: Principal, key: str, after: Sequence[pulumi.Resource], protect: bool
    ) -> Grant:
        """A policy covers the vault, but a proof is about one key. So each key has a gate of its own."""
        self.record(principal, WRAP_KEY.permissions, protect)
        purpose = f"keys/{key.lower()}/{WRAP_KEY.purpose}"
        return self._gate(principal, purpose, WRAP_KEY.permissions, after, self._proof(principal, key))

    def _gate(
        self,
        principal: Principal,
        purpose: str,
        permissions: Permissions,
        after: Sequence[pulumi.Resource] = (),
        proof: Mapping[str, pulumi.Input[str]] | None = None,
    ) -> Grant:
        name, policy = f"{self._name(principal.name)}/{purpose}", self._policies[principal.name]
        if name not in self._gates:
            inputs = {
                "scope": self._vault_id,
                "principal_id": principal.object_id,
                "principal_name": principal.name,
                "permissions": permissions.flat(),
                "external": self.external,
                "proof": proof,
            }
            options = self._vault.child(
                *after,
                *([policy] if policy else []),
                provider=azure_plugin(self._vault),
                formerly=[f"{self._name(former)}/{purpose}" for former in principal.former_names],
            )
            self._gates[name] = Gate(ACCESS_POLICY_GATE, name, inputs, options)
            self._ledger.resources.append(self._gates[name])
        return Grant([self._gates[name]])

    def _write(self, principal: Principal) -> keyvault.AccessPolicy:
        permissions = self._permissions[principal.current_name].by_kind()
        # Each write rewrites the vault's whole list, and the provider neither locks nor retries a conflict.
        options = self._vault.child(*self._written, formerly=[*map(self._name, principal.former_names)])
        policy = keyvault.AccessPolicy(
            self._name(principal.name),
            resource_group_name=self._vault_id.apply(lambda vault_id: vault_id.split("/")[4]),
            vault_name=self._vault_id.apply(lambda vault_id: vault_id.rpartition("/")[2]),
            policy=keyvault.AccessPolicyEntryArgs(
                tenant_id=azure_plugin(self._vault).selector("tenant_id"),
                object_id=principal.object_id,
                permissions=keyvault.PermissionsArgs(
                    keys=permissions.get("keys"),
                    secrets=permissions.get("secrets"),
                    certificates=permissions.get("certificates"),
                ),
            ),
            # An update would add the new principal's policy and leave the old one's in place.
            opts=retrying_conflicts(options).merge(
                pulumi.ResourceOptions(
                    protect=self._protected[principal.current_name],
                    replace_on_changes=["policy.objectId"],
                    delete_before_replace=True,
                )
            ),
        )
        self._written.append(policy)
        return policy

    def _name(self, principal_name: str) -> str:
        return f"{self._prefix}/policy/{principal_name}"
