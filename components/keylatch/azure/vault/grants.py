"""A vault's grants: roles scoped to an object, or each principal's one access policy."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import pulumi
from pulumi_azure_native import keyvault

from keylatch.azure.access.grants import Grant, RoleGrant, grant_name
from keylatch.azure.access.principal import Principal
from keylatch.azure.access.wire import ACCESS_POLICY_GATE, FIND_GRANT, FindGrantArguments, FoundGrant
from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.roles import MANAGE_SECRETS, WRAP_KEY, Access, Permissions, Role
from keylatch.azure.vault.conflicts import retrying_conflicts
from keylatch.azure.vault.exclusive_access import ledger_of
from keylatch.core.component import Component
from keylatch.core.resources import Gate, waiting_for
from keylatch.core.review import current_review

if TYPE_CHECKING:
    from keylatch.azure.vault.authorization_switch import AuthorizationSwitch


class _Grants:
    """`deployed_id` is that of a vault on which someone else may have made the same grant."""

    def __init__(
        self,
        vault: Component,
        vault_id: pulumi.Output[str],
        *,
        deployed_id: str | None,
        external: bool,
        switch: "AuthorizationSwitch | None",
    ) -> None:
        self._ledger = ledger_of(vault)
        self._vault, self._vault_id, self.external = vault, vault_id, external
        self._deployed_id, self._switch = deployed_id, switch
        self.may_move = False
        """Whether this run may replace the vault."""
        self._prefix = vault.pulumi_resource_name
        self._principals: dict[str, Principal] = {}
        self._gates: dict[object, Gate] = {}
        self._protected: dict[object, bool] = {}
        self._ahead: dict[object, AuthorizationSwitch] = {}
        """The grants that come ahead of a switch, each with that switch."""

    def as_met(self, principal: Principal) -> Principal:
        return self._principals.get(principal.name, principal)

    def _order(self, principal: Principal) -> pulumi.ResourceOptions:
        """Azure refuses the same grant twice. But data rests on the old one until it has moved."""
        return pulumi.ResourceOptions(delete_before_replace=not (self.may_move or principal.is_replaced))

    def _id_for(self, grant: object) -> pulumi.Output[str]:
        return self._ahead[grant].vault_id if grant in self._ahead else self._vault_id

    def _note(self, grant: object, resource: pulumi.Resource | None) -> None:
        if resource and grant in self._ahead:
            self._ahead[grant].ahead.append(resource)

    def _unless_taken(
        self, name: str, principal: Principal, role: Role | None, path: str = ""
    ) -> pulumi.ResourceOptions:
        """Refuses a new grant that exists. Shared, it would go with whichever stack is destroyed first."""
        vault_id, state = self._deployed_id, current_review().state
        former = (f"{name.removesuffix(principal.name)}{each}" for each in principal.former_names)
        if vault_id is None or self.external or any(map(state.named, (name, *former))):
            return pulumi.ResourceOptions()

        async def check() -> None:
            principal_id = await pulumi.Output.from_input(principal.object_id).future()
            if principal_id is None:
                return
            wanted = FindGrantArguments(
                vault_id=vault_id, principal_id=principal_id, role_id=role.id if role else "", path=path
            )
            options = pulumi.InvokeOptions(provider=azure_plugin(self._vault))
            found = await pulumi.runtime.invoke_async(FIND_GRANT.token, wanted.to_wire(), options)
            if FoundGrant.model_validate(found).exists:
                raise pulumi.RunError(
                    f"{principal.current_name} already has {role.title if role else 'an access policy'} on "
                    f"{self._vault.entry}{path}, and Azure allows that only once. If another stack granted "
                    "it, either stack's destroy would end it for both: give this stack an identity of its "
                    "own, or name the object with `grants: external` to rely on the other's grant. If it "
                    "was granted by hand or by an interrupted run, remove it first."
                )

        return waiting_for(check())

    def _settle_protection(self, grant: object, principal: Principal, protect: bool) -> None:
        """A resource's options are fixed when it is declared, so a later `protect` would do nothing."""
        if protect > self._protected.setdefault(grant, protect) and not self.external:
            raise pulumi.RunError(
                f"{principal.current_name}'s grant on the vault {self._prefix} was declared without "
                "`protect`, and is now wanted with it. Ask for the protected one first, or list it in "
                "`protected_policies`."
            )

    def _proof(self, grant: object, principal: Principal, key: str) -> dict[str, pulumi.Input[str]] | None:
        if principal.identity_id is None:
            return None
        return {
            "identityId": principal.identity_id,
            "keyId": pulumi.Output.concat(self._id_for(grant), "/keys/", key),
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
    def __init__(
        self,
        vault: Component,
        vault_id: pulumi.Output[str],
        *,
        deployed_id: str | None = None,
        external: bool = False,
        switch: "AuthorizationSwitch | None" = None,
    ) -> None:
        super().__init__(vault, vault_id, deployed_id=deployed_id, external=external, switch=switch)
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
        key = _role_key(principal, access, name)
        self._settle_protection(key, principal, protect)
        if key not in self._roles:
            path = self._as_deployed(path, access.role, principal)
            # A role on an object that this run makes cannot come ahead, and nothing rests on it yet.
            if (
                self._switch
                and (not path or self._switch.has_object(after))
                and self._switch.takes(principal)
            ):
                self._ahead[key] = self._switch
            pulumi_name = grant_name(f"{self._prefix}{path}", access.role, principal)
            # The creator's role is the stack's own, and makes way.
            is_creators = access is MANAGE_SECRETS
            checked = None if is_creators else self._unless_taken(pulumi_name, principal, access.role, path)
            self._roles[key] = RoleGrant(
                self._vault,
                f"{self._prefix}{path}",
                self._id_for(key).apply(lambda vault_id: f"{vault_id}{path}"),
                principal,
                access.role,
                after=() if path and key in self._ahead else after,
                external=self.external,
                protect=protect,
                options=self._order(principal).merge(checked),
            )
            self._note(key, self._roles[key].assignment)
            self._ledger.note_role([principal.object_id], access.role.id, path)
        return self._roles[key]

    def _as_deployed(self, path: str, role: Role, principal: Principal) -> str:
        """Azure ignores the case of an object's name, so another spelling would be the same grant twice."""
        name = grant_name(f"{self._prefix}{path}", role, principal)
        deployed = self._spellings.get(name.lower(), name)
        return deployed[len(self._prefix) :][: len(path)]

    @cached_property
    def _spellings(self) -> dict[str, str]:
        state = current_review().state
        children = (each for vault in state.named(self._prefix) for each in state.children_of(vault))
        return {each.name.lower(): each.name for each in children}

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
            key = _role_key(principal, access, name)
            # One role can serve two intents, and an owner's custom role may allow only one of them.
            if (role, access) not in self._gates:
                self._gates[role, access] = role.gate(
                    data_actions=access.data_actions,
                    purpose=access.purpose,
                    proof=self._proof(key, principal, name) if access is WRAP_KEY else None,
                )
                self._ledger.resources.append(self._gates[role, access])
                self._note(key, self._gates[role, access])
            gates.append(self._gates[role, access])
        return Grant(gates)


def _role_key(principal: Principal, access: Access, name: str) -> tuple[str, str, str]:
    return f"{access.on}/{name}".lower() if access.on else "", access.role.id, principal.name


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
        deployed_id: str | None = None,
        external: bool = False,
        switch: "AuthorizationSwitch | None" = None,
    ) -> None:
        super().__init__(vault, vault_id, deployed_id=deployed_id, external=external, switch=switch)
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
            if self._switch and self._switch.takes(principal):
                self._ahead[principal.name] = self._switch
            self._permissions[principal.current_name] = held | permissions
            self._policies[principal.name] = None if self.external else self._write(principal)
        elif not held.covers(permissions):
            raise pulumi.RunError(
                f"{principal.current_name} already has its one access policy on the vault {self._prefix}, "
                f"and now also needs {', '.join(permissions.flat())}. Give the vault all that it will need "
                f"up front, in `planned_permissions={{{principal.current_name!r}: Permissions.of(...)}}`."
            )
        return self._policies[principal.name]

    def can_hold(self, principal: Principal, permissions: Permissions) -> bool:
        return principal.name not in self._policies or self._permissions[principal.current_name].covers(
            permissions
        )

    def grant(self, principal: Principal, permissions: Permissions, protect: bool = False) -> Grant:
        self.record(principal, permissions, protect)
        return self._gate(principal, "gate", self._permissions[principal.current_name])

    def grant_wrap(
        self, principal: Principal, key: str, after: Sequence[pulumi.Resource], protect: bool
    ) -> Grant:
        """A policy covers the vault, but a proof is about one key. So each key has a gate of its own."""
        self.record(principal, WRAP_KEY.permissions, protect)
        purpose = f"keys/{key.lower()}/{WRAP_KEY.purpose}"
        proof = self._proof(principal.name, principal, key)
        after = () if principal.name in self._ahead else after
        return self._gate(principal, purpose, WRAP_KEY.permissions, after, proof)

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
                "scope": self._id_for(principal.name),
                "principal_id": principal.object_id,
                "principal_name": principal.name,
                "permissions": permissions.flat(),
                "external": self.external,
                "proof": proof,
            }
            options = self._vault.child_options(
                *after,
                *([policy] if policy else []),
                provider=azure_plugin(self._vault),
                formerly=[f"{self._name(former)}/{purpose}" for former in principal.former_names],
            )
            self._gates[name] = Gate(ACCESS_POLICY_GATE, name, inputs, options)
            self._ledger.resources.append(self._gates[name])
            self._note(principal.name, self._gates[name])
        return Grant([self._gates[name]])

    def _write(self, principal: Principal) -> keyvault.AccessPolicy:
        permissions = self._permissions[principal.current_name].by_kind()
        # Each write rewrites the vault's whole list, and the provider neither locks nor retries a conflict.
        written = self._ahead[principal.name].writes if principal.name in self._ahead else self._written
        options = self._vault.child_options(*written, formerly=[*map(self._name, principal.former_names)])
        options = options.merge(self._unless_taken(self._name(principal.name), principal, None))
        vault_id = self._id_for(principal.name)
        policy = keyvault.AccessPolicy(
            self._name(principal.name),
            resource_group_name=vault_id.apply(lambda vault_id: vault_id.split("/")[4]),
            vault_name=vault_id.apply(lambda vault_id: vault_id.rpartition("/")[2]),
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
            opts=retrying_conflicts(options.merge(self._order(principal))).merge(
                pulumi.ResourceOptions(
                    protect=self._protected[principal.current_name],
                    replace_on_changes=["policy.objectId"],
                )
            ),
        )
        written.append(policy)
        self._note(principal.name, policy)
        return policy

    def _name(self, principal_name: str) -> str:
        return f"{self._prefix}/policy/{principal_name}"
