"""What `exclusiveAccess` removes from a vault, and above all what it does not."""

import uuid

import pytest

from keylatch.azure.roles import CRYPTO_OFFICER, SECRETS_USER, assignment_name, role_definition_id
from keylatch.azure.vault.wire import VAULT_CREATOR_GRANT, VAULT_EXCLUSIVE_ACCESS, DeclaredGrant
from keylatch.core.errors import Failure
from keylatch.core.wire import WILL_REMOVE
from keylatch.provider.values import UNKNOWN, Change
from keylatch.provider.waiting import Interrupted
from keylatch_sandbox.azure.messages import CloudError

ASSIGNMENTS = "providers/Microsoft.Authorization/roleAssignments"


class Vault:
    def __init__(self, plugin, rbac=True):
        self.plugin, self.azure = plugin, plugin.azure
        self.rbac = rbac
        self.id = plugin.vault(enableRbacAuthorization=rbac)["vault_id"]
        self.guest, self.deployer = map(self.azure.object_id, ("second-deployer", "deployer"))

    def handler(self, **timing):
        return self.plugin.handler(VAULT_EXCLUSIVE_ACCESS, **timing)

    def inputs(self, *declared):
        return VAULT_EXCLUSIVE_ACCESS.inputs(vault_id=self.id, rbac=self.rbac, declared=list(declared))

    def by_hand(self, scope, role=SECRETS_USER, who=None):
        return self.azure.grant(who or self.guest, role.title, scope)

    def by_a_stack(self, scope):
        assignment = f"{scope}/{ASSIGNMENTS}/{assignment_name(scope, self.guest, SECRETS_USER.id)}"
        properties = {
            "principalId": self.guest,
            "roleDefinitionId": role_definition_id(scope, SECRETS_USER.id),
        }
        self.azure.arm("PUT", assignment, {"properties": properties})
        return assignment

    def existing(self, *assignments):
        def exists(assignment):
            try:
                return bool(self.azure.arm("GET", assignment))
            except CloudError:
                return False

        return list(filter(exists, assignments))

    def add_policy(self, who, application=None, **permissions):
        entry = {"tenantId": self.azure.tenant_id, "objectId": who, "permissions": permissions}
        entry |= {"applicationId": application} if application else {}
        self.azure.arm("PUT", f"{self.id}/accessPolicies/add", {"properties": {"accessPolicies": [entry]}})

    def policies(self):
        listed = self.azure.arm("GET", self.id)["properties"]["accessPolicies"]
        return [(each["objectId"], each["permissions"]) for each in listed]


def test_only_roles_on_the_vault_or_below_it_go(make_plugin):
    vault = Vault(make_plugin())
    vault.azure.knobs.page_size = 2
    neighbour = vault.plugin.vault("shop-vault-2")["vault_id"]
    group, subscription = ("/".join(vault.id.split("/")[:depth]) for depth in (5, 3))
    elsewhere = [*map(vault.by_hand, (neighbour, group, subscription))]
    within = [*map(vault.by_hand, (vault.id, f"{vault.id}/secrets/a"))]

    vault.handler().create(vault.inputs())

    assert vault.existing(*elsewhere, *within) == elsewhere
    assert vault.plugin.warnings == [
        f"Removed Key Vault Secrets User on {where} for ServicePrincipal {vault.guest}."
        for where in ("secrets/a", "the vault")
    ]


def test_a_declared_role_stays_under_any_name_but_covers_no_other(make_plugin):
    vault = Vault(make_plugin())
    scope = f"{vault.id}/secrets/a"
    same = vault.by_hand(scope)
    others = [
        vault.by_hand(vault.id),
        vault.by_hand(scope, CRYPTO_OFFICER),
        vault.by_hand(scope, who="deployer"),
    ]
    declared = DeclaredGrant(principal_ids=[vault.guest.upper()], role_id=SECRETS_USER.id, path="/secrets/A")

    vault.handler().create(vault.inputs(declared))

    assert vault.existing(same, *others) == [same]


def test_another_stacks_roles_stay_and_a_refresh_names_them(make_plugin):
    vault = Vault(make_plugin())
    theirs = vault.by_a_stack(f"{vault.id}/secrets/a")
    vault.handler().azure.authorization.assign(vault.id, vault.guest, "ServicePrincipal", CRYPTO_OFFICER.id)

    state = vault.handler().refreshed(vault.inputs(), vault.handler().create(vault.inputs()))

    assert vault.existing(theirs) == [theirs]
    assert vault.handler().drift(vault.inputs(), state) is None
    [warning] = vault.plugin.warnings
    assert warning.startswith(
        "Kept, because another Keylatch stack granted it: Key Vault Crypto Officer on the"
    )
    assert "Key Vault Secrets User on secrets/a" in warning


def test_an_update_removes_only_what_a_refresh_named_and_is_still_undeclared(make_plugin):
    vault = Vault(make_plugin())
    named, adopted = vault.by_hand(vault.id), vault.by_hand(f"{vault.id}/keys/k")
    state = vault.handler().refreshed(vault.inputs(), VAULT_EXCLUSIVE_ACCESS.state())
    assert f"User on the vault for ServicePrincipal {vault.guest}" in vault.handler().drift(
        vault.inputs(), state
    )
    later = vault.by_hand(f"{vault.id}/secrets/a")
    edited = vault.inputs(DeclaredGrant(principal_ids=[vault.guest], role_id=SECRETS_USER.id, path="/keys/k"))

    assert vault.handler().update(edited, vault.inputs(), state).found == {}

    assert vault.existing(named, adopted, later) == [adopted, later]


def test_policies_go_unless_declared_and_one_that_the_plugin_made_is_cut_back(make_plugin):
    vault = Vault(make_plugin(), rbac=False)
    stranger, application = str(uuid.uuid4()), str(uuid.uuid4())
    vault.add_policy(vault.guest, secrets=["get"])
    vault.add_policy(vault.guest, application, secrets=["set"])
    vault.add_policy(vault.deployer, keys=["all"], secrets=["Get", "purge"])
    vault.add_policy(stranger, storage=["get"], keys=["sign"])
    role = vault.by_hand(vault.id)
    inputs = vault.inputs(
        DeclaredGrant(principal_ids=[vault.guest]),
        DeclaredGrant(principal_ids=[vault.deployer], permissions=["keys/wrapKey", "secrets/get"]),
    )

    vault.handler().create(inputs)

    assert vault.policies() == [
        (vault.guest, {"secrets": ["get"]}),
        (vault.deployer, {"keys": ["wrapKey"], "secrets": ["get"]}),
    ]
    assert vault.existing(role) == []
    assert f"Removed keys/sign, storage/get in the access policy of {stranger}." in vault.plugin.warnings


def test_nothing_goes_when_a_list_cannot_be_read_whole(make_plugin):
    vault = Vault(make_plugin(), rbac=False)
    vault.add_policy(vault.guest, secrets=["get"])
    roles = [vault.by_hand(vault.id), vault.by_hand(vault.id, CRYPTO_OFFICER)]
    vault.azure.inject("error", method="GET", path="roleAssignments$", times=1000)

    with pytest.raises(Failure, match="waiting for the list of the vault's grants"):
        vault.handler(timeout=0).create(vault.inputs())

    assert (len(vault.policies()), vault.existing(*roles)) == (1, roles)


@pytest.mark.parametrize("unknown", [[], [{"principalIds": [UNKNOWN]}]])
def test_a_preview_names_what_will_go_and_writes_nothing(make_plugin, unknown):
    vault = Vault(make_plugin(), rbac=False)
    vault.add_policy(vault.guest, secrets=["get"])

    vault.handler().preview(Change({}, {"vaultId": vault.id, "rbac": False, "declared": unknown}), None)

    [warning] = vault.plugin.warnings
    assert warning.startswith(f"{WILL_REMOVE}: secrets/get in the access policy of {vault.guest}.")
    assert ("turns out to grant" in warning, len(vault.policies())) == (bool(unknown), 1)


def test_a_preview_goes_by_the_mode_that_the_vault_is_about_to_have(make_plugin):
    vault = Vault(make_plugin())
    vault.add_policy(vault.guest, secrets=["get"])
    as_it_is = vault.inputs().to_wire()

    vault.handler().preview(Change({}, as_it_is), None)
    vault.handler().preview(Change({}, as_it_is | {"rbac": False}), None)

    assert vault.plugin.warnings == [f"{WILL_REMOVE}: secrets/get in the access policy of {vault.guest}."]


def test_a_declared_policy_through_an_application_stays_and_covers_no_other(make_plugin):
    vault, application = Vault(make_plugin(), rbac=False), str(uuid.uuid4())
    vault.add_policy(vault.guest, secrets=["get"])
    vault.add_policy(vault.guest, application, secrets=["set"])
    declared = DeclaredGrant(principal_ids=[vault.guest], application_id=application.upper())

    vault.handler().create(vault.inputs(declared))

    assert vault.policies() == [(vault.guest, {"secrets": ["set"]})]


def test_a_role_stays_until_the_new_one_that_takes_over_has_settled(make_plugin):
    vault = Vault(make_plugin())
    broad = vault.by_hand(vault.id)
    vault.by_a_stack(f"{vault.id}/secrets/a")
    handler = vault.handler(settle=3600)
    handler.operation.waiter.interrupt("cancelled")

    with pytest.raises(Interrupted, match="to honour the roles that stay"):
        handler.create(vault.inputs())

    assert vault.existing(broad) == [broad]


def test_the_callers_own_access_is_pointed_out_and_goes_last(make_plugin):
    vault = Vault(make_plugin())
    vault.by_hand(vault.id, CRYPTO_OFFICER, who="deployer")
    vault.by_hand(vault.id)

    vault.handler().preview(Change({}, vault.inputs().to_wire()), None)
    vault.handler().create(vault.inputs())

    previewed, first, last = vault.plugin.warnings
    assert previewed.endswith("Some of that is your own: if you deploy this stack, be among its `deployers`.")
    assert (vault.guest in first, vault.deployer in last) == (True, True)


def test_without_the_setting_a_refresh_warns_of_roles_given_by_hand(make_plugin):
    vault = Vault(make_plugin())
    creator = vault.plugin.handler(VAULT_CREATOR_GRANT)
    inputs = VAULT_CREATOR_GRANT.inputs(vault_id=vault.id, rbac=True, wanted=True, policy_holders=[])
    state = creator.create(inputs)
    vault.by_a_stack(f"{vault.id}/secrets/a")
    vault.by_hand(vault.id)

    creator.refreshed(inputs.model_copy(update={"exclusive": True}), state)
    vault.azure.inject("error", method="GET", path="roleAssignments$")
    assert (creator.refreshed(inputs, state), vault.plugin.warnings) == (state, [])

    creator.refreshed(inputs, state)
    assert vault.plugin.warnings == [
        f"Keylatch did not grant Key Vault Secrets User on the vault for ServicePrincipal {vault.guest}. "
        "That stays, unless the vault has `exclusiveAccess: true`."
    ]
