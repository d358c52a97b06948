"""A Key Vault that works the first time.

Builds, in this order:
- the vault, behind a guard against replacing it, and behind the new grants if its `authorization` changes;
- its private endpoint;
- a gate for its name, and beside it the deployers' grants with their gate;
- its keys, secrets and certificates, side by side;
- the other grants, each with a gate;
- with `exclusive_access`, once the program has ended, the step that removes all other access.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import pulumi
from pulumi_azure_native import authorization, keyvault
from pulumi_azure_native.keyvault.outputs import AccessPolicyEntry

from keylatch.azure.access.grants import Grant
from keylatch.azure.access.principal import Identity
from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.roles import (
    ADMINISTER_VAULT,
    CREATOR_ROLES,
    MANAGE_SECRETS,
    NO_CERTIFICATES_THROUGH_ARM,
    READ_SECRETS,
    Access,
    Permissions,
)
from keylatch.azure.vault.args import KeyVaultArgs
from keylatch.azure.vault.arm_vault import arm_vault, fingerprint, network_settings, vault_guard
from keylatch.azure.vault.authorization_switch import AuthorizationSwitch
from keylatch.azure.vault.base import OBJECT_TYPES, Vault, VaultObject
from keylatch.azure.vault.exclusive_access import ledger_of, remove_undeclared_access
from keylatch.azure.vault.grants import PolicyGrants, RoleGrants
from keylatch.azure.vault.object_args import KeyArgs, ObjectArgs, VaultObjectResource
from keylatch.azure.vault.stack_vaults import stack_vaults
from keylatch.azure.vault.wire import VAULT_CREATOR_GRANT, VAULT_DEPLOYER_GATE, VAULT_NAME_GATE
from keylatch.core import names
from keylatch.core.errors import Refusal
from keylatch.core.references import ObjectKind
from keylatch.core.resources import (
    Gate,
    PluginResource,
    known_in_preview,
    refusing,
    unprotected,
    waiting_for,
    with_dependencies,
)
from keylatch.core.state import Deployed


class KeyVault(Vault):
    def __init__(self, name: str, args: KeyVaultArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("keylatch:azure:KeyVault", name, opts, renamed_from=args.renamed_from)
        name = self.pulumi_resource_name
        self.args = args
        self._plugin = azure_plugin(self)
        self._ledger = ledger_of(self)
        self._objects: dict[tuple[ObjectKind, str], VaultObject] = {}
        with refusing(f"The vault {self.entry}"):
            _check(name, args)

        guard = vault_guard(self, args)
        self._switch = AuthorizationSwitch(self, args, guard)
        self.vault, self.id = arm_vault(self, name, args, guard, self._switch.options())
        self._switch.watch(self.id)
        self._deployed_id = guard.deployed_id
        self.deployed_name = guard.deployed_id.rpartition("/")[2].lower() if guard.deployed_id else None
        stack_vaults().declared.append(self)
        # One that is recovered has the keys that it had.
        self.expected_name = guard.unless_replaced(
            guard.deployed_id.rpartition("/")[2] if guard.deployed_id else args.name
        )
        self.name = self.vault.name
        self._host = known_in_preview(self.vault, self.vault.properties.vault_uri, self._ask_for_uri)
        self._at_vault = {"vault_id": self.id, "vault_uri": self._host}
        self._endpoint = self._connect()
        options = self.child_options(*self._endpoint, provider=self._plugin)
        self.name_gate = Gate(VAULT_NAME_GATE, f"{name}/resolves", self._at_vault, options)
        self.uri = with_dependencies(self._host, self.name_gate)

        declared: Sequence[Mapping[str, ObjectArgs]] = (args.keys, args.secrets, args.certificates)
        self._kinds = [kind for kind, entries in zip(ObjectKind, declared, strict=True) if entries]
        self._deployer_grants, self._granted_to = self._admit_deployers()
        for entries in declared:
            for entry, object_args in entries.items():
                self.add(entry, object_args)

        for identities, access in ((args.operators, MANAGE_SECRETS), (args.readers, READ_SECRETS)):
            for identity in identities:
                self.grant(identity, [access])
        if isinstance(self._grants, PolicyGrants):
            for policy in args.access_policies:
                self._grants.grant(policy.identity.principal, policy.permissions)
        if args.exclusive_access:
            remove_undeclared_access(self, self.id, rbac=self.uses_rbac)
        self.register_outputs({"id": self.id, "uri": self.uri})

    def object(self, kind: ObjectKind, name: str) -> VaultObject:
        if (kind, name) not in self._objects:
            known = [entry for held, entry in self._objects if held is kind]
            hint = names.choices(name, known)
            raise pulumi.RunError(f"The vault {self.entry} has no {kind.noun} {name}. {hint}")
        return self._objects[kind, name]

    def key_named(self, name: str) -> VaultObject | None:
        keys = (each for each in self._objects.values() if each.kind is ObjectKind.KEY)
        return next((each for each in keys if each.name.lower() == name.lower()), None)

    def add(self, entry: str, args: ObjectArgs) -> VaultObject:
        """Adds a key, a secret or a certificate, as if it had been among the vault's arguments."""
        kind, token = args.kind, args.resource_type.token
        prefix = f"{self.pulumi_resource_name}/{kind}/"
        known = self.child_names(token, prefix, entry, args.renamed_from, name=args.name)
        name = args.name or known.first
        self._kinds = self._kinds or [kind]
        # Depending on the deployers' grants also means that a destroy removes those last.
        options = self.child_options(
            self.name_gate, *self._deployer_grants, self._deployer_gate, provider=self._plugin
        )
        deployed = self.deployed_child(prefix + known.name, token)
        if isinstance(args, KeyArgs) and deployed and _switches_off(deployed, args):
            # Whatever still needs the key may be declared later, and objects only then.
            options = options.merge(waiting_for(self._review.passed(f"the key {name}")))
        with refusing(f"{self.entry}/{kind}/{entry}"):
            self._check_object(name, args)
            _refuse_replacement(deployed, name, args)
            resource = VaultObjectResource(
                prefix + known.name,
                vault_id=self.id,
                vault_uri=self._host,
                name=name,
                args=args,
                opts=options,
            )
        if deployed and deployed.inputs["name"].lower() == name.lower():
            self._switch.deployed_objects.append(resource)
        # Whoever deploys may be writing it by a grant that is about to be removed.
        self._ledger.resources.append(resource)
        self._objects[kind, entry] = OBJECT_TYPES[kind](
            self, kind, name, lambda: resource.version, [resource], args
        )
        return self._objects[kind, entry]

    def grant(
        self,
        identity: Identity,
        accesses: Sequence[Access],
        on: VaultObject | None = None,
        *,
        protect: bool = False,
    ) -> Grant:
        granted = super().grant(identity, accesses, on, protect=protect)
        # A grant that comes ahead of a switch works only once the vault has switched.
        return Grant([*granted.gates, self.name_gate]) if self._switch.is_under_way else granted

    def spare(self, grant: authorization.RoleAssignment | keyvault.AccessPolicy) -> None:
        """Has `exclusive_access` keep a grant that the program makes with the provider's own resource."""
        self._ledger.refuse_if_closed()
        self._ledger.resources.append(grant)
        if isinstance(grant, keyvault.AccessPolicy):
            self._ledger.grants.append(grant.policy.apply(_as_declared))
        else:
            role_id = grant.role_definition_id.apply(lambda definition: definition.rpartition("/")[2])
            path = pulumi.Output.all(self.id, grant.scope).apply(lambda both: both[1][len(both[0]) :])
            self._ledger.note_role([grant.principal_id], role_id, path)

    def _connect(self) -> list[pulumi.Resource]:
        if self.args.private_endpoint is None:
            return []
        # The provider's network module takes seconds to load.
        from keylatch.azure.vault.endpoint import vault_endpoint

        return vault_endpoint(self, self.id, self.args, self.args.private_endpoint)

    def _admit_deployers(self) -> tuple[list[pulumi.Resource], list[pulumi.Input[str]]]:
        """Their grants, and values that change when those do."""
        name, args = self.pulumi_resource_name, self.args
        deployers = [identity.principal for identity in args.deployers]
        rbac = args.authorization == "rbac"
        holders = [*(policy.identity for policy in args.access_policies), *args.operators, *args.readers]
        may_be_creator = [each.principal.object_id for each in args.operators if rbac and not deployers]
        inputs = {
            "vault_id": self._switch.vault_id,
            "rbac": rbac,
            "wanted": not deployers,
            "policy_holders": [] if rbac else [identity.principal.object_id for identity in holders],
            "operators": may_be_creator or None,
            "deployers": None if rbac else [each.object_id for each in deployers] or None,
            "through_group": None if rbac else any(each.type == "Group" for each in deployers) or None,
            "exclusive": args.exclusive_access or None,
        }
        # Connecting an endpoint writes to the vault, as an access policy does, and two writes conflict.
        after = () if self._switch.is_under_way else self._endpoint
        options = unprotected(self.child_options(*after, provider=self._plugin))
        creator = PluginResource(VAULT_CREATOR_GRANT, f"{name}/creator", inputs, options)
        if self._switch.is_under_way:
            self._switch.ahead.append(creator)
            self._switch.writes.append(creator)
        creator_id = creator.output("principal_id")

        granted: list[pulumi.Resource | None]
        watched: list[pulumi.Input[str]] = [pulumi.Output.all(creator_id, *may_be_creator).apply(_standing)]
        if rbac:
            self._grants = roles = RoleGrants(
                self, self.id, deployed_id=self._deployed_id, switch=self._switch
            )
            roles.may_move = args.allow_replace
            assignments = [roles.record(deployer, ADMINISTER_VAULT).assignment for deployer in deployers]
            watched += [assignment.created_on for assignment in assignments if assignment]
            granted = [*assignments]
            # An operator's role is one of the creator's, and Azure refuses the same assignment twice. So
            # the creator's makes way first, and a creator who is an operator then deploys by the operator's.
            operated = [
                roles.record(each.principal, MANAGE_SECRETS, after=[creator]) for each in args.operators
            ]
            if not deployers:
                granted += [each.assignment for each in operated]
            for role in CREATOR_ROLES:
                self._ledger.note_role([creator_id], role.id)
        else:
            # The creator's policy makes way first, in case the creator is now among those declared.
            self._grants = policies = PolicyGrants(
                self,
                self.id,
                _planned(args),
                protected=args.protected_policies,
                after=[creator, *self._endpoint],
                switch=self._switch,
            )
            policies.may_move = args.allow_replace
            # So the creator's is also the first to be written: another's may fail.
            former = self.deployed_child(f"{name}/creator", VAULT_CREATOR_GRANT.token)
            former_id = former.outputs.get("principalId") if former else None
            for deployer in deployers:
                if isinstance(deployer.object_id, str) and deployer.object_id == former_id:
                    policies.record(deployer, ADMINISTER_VAULT.permissions)
            granted = [policies.record(deployer, ADMINISTER_VAULT.permissions) for deployer in deployers]
            if not deployers:
                # Whoever deploys may hold one of these in place of the creator's.
                granted += [policies.record(identity.principal, Permissions()) for identity in holders]
            watched += [deployer.object_id for deployer in deployers]
            self._ledger.note_policy([creator_id], only=ADMINISTER_VAULT.permissions)
        grants = [creator, *filter(None, granted)]
        self._ledger.resources += grants
        return grants, watched

    @cached_property
    def _deployer_gate(self) -> Gate:
        """Made with the first object: an empty vault need not let the deployer in."""
        args = self.args
        settings = fingerprint(args.authorization == "rbac", network_settings(args))
        inputs = {
            **self._at_vault,
            "kinds": [kind.value for kind in self._kinds],
            "through_group": any(identity.principal.type == "Group" for identity in args.deployers),
            "watched": [*self._granted_to, settings],
        }
        # It waits beside the name gate: its probe rides out a missing name too.
        options = self.child_options(*self._deployer_grants, provider=self._plugin)
        return Gate(VAULT_DEPLOYER_GATE, f"{self.pulumi_resource_name}/deployer-access", inputs, options)

    def _check_object(self, name: str, args: ObjectArgs) -> None:
        names.VAULT_OBJECT.check(name)
        if isinstance(args, KeyArgs) and args.type.endswith("-HSM") and self.args.sku != "premium":
            raise Refusal(f"An {args.type} key needs a vault whose `sku` is premium.")
        if args.kind is ObjectKind.CERTIFICATE and self.args.shuts_out_the_deployer:
            raise Refusal(NO_CERTIFICATES_THROUGH_ARM)
        for other in self._objects.values():
            # A certificate also occupies the key and the secret of its name.
            shares_names = other.kind is args.kind or ObjectKind.CERTIFICATE in (other.kind, args.kind)
            if shares_names and other.name.lower() == name.lower():
                raise Refusal(f"The {other.kind.noun} {other.name} has this name already. Choose another.")

    def _ask_for_uri(self, vault_id: str) -> pulumi.Output[str]:
        parts = vault_id.split("/")
        found = keyvault.get_vault_output(parts[4], parts[-1], opts=pulumi.InvokeOutputOptions(parent=self))
        return found.properties.vault_uri


def _check(name: str, args: KeyVaultArgs) -> None:
    if args.name is None:
        names.VAULT_PREFIX.check(name)
    else:
        names.VAULT.check(args.name)
    if args.recover and args.name is None:
        raise Refusal("`recover` needs the `name` of the soft-deleted vault.")
    if args.access_policies and args.authorization == "rbac":
        raise Refusal(
            "An RBAC vault ignores access policies. Remove them, or set `authorization` to accessPolicies."
        )


def _refuse_replacement(deployed: Deployed | None, name: str, args: ObjectArgs) -> None:
    old_name = deployed.inputs["name"] if deployed else name
    if old_name.lower() != name.lower() and not args.allow_replace:
        raise Refusal(
            f"This edit would replace the {args.kind.noun} {old_name} with a new one named {name}. To keep "
            f"it, set `name: {old_name}`. If you mean it, set `allowReplace: true` on it for one `up`."
        )


def _switches_off(deployed: Deployed, args: KeyArgs) -> bool:
    loses_unwrap = "unwrapKey" in {*deployed.inputs["operations"]} - {*args.allowed_operations}
    return loses_unwrap or (args.enabled is False and deployed.inputs["enabled"] is not False)


def _standing(principal_ids: Sequence[str]) -> str:
    """Changes when the creator joins or leaves the operators, but not when anyone else does."""
    creator, *operators = principal_ids
    return f"{creator}/{MANAGE_SECRETS.role.id}" if creator in map(str.lower, operators) else creator


def _as_declared(policy: AccessPolicyEntry | None) -> Mapping[str, object]:
    """A principal's policy through an application is another entry than its own."""
    if policy is None:
        return {"principalIds": []}  # `up --target` passed over it, so there is nothing to spare.
    through = {"applicationId": policy.application_id} if policy.application_id else {}
    return {"principalIds": [policy.object_id], "permissions": None, **through}


def _planned(args: KeyVaultArgs) -> dict[str, Permissions]:
    planned = dict(args.planned_permissions)
    declared = [
        *((identity, ADMINISTER_VAULT.permissions) for identity in args.deployers),
        *((identity, MANAGE_SECRETS.permissions) for identity in args.operators),
        *((identity, READ_SECRETS.permissions) for identity in args.readers),
        *((policy.identity, policy.permissions) for policy in args.access_policies),
    ]
    for identity, permissions in declared:
        name = identity.principal.current_name
        planned[name] = planned.get(name, Permissions()) | permissions
    return planned
