import pytest

from keylatch.azure.roles import PRESETS, SECRETS_OFFICER, assignment_name, role_definition_id
from keylatch.azure.vault.wire import VAULT_CREATOR_GRANT
from keylatch.provider.values import Change


def listed_and_not(plugin, rbac):
    vault_id = plugin.vault(enableRbacAuthorization=rbac)["vault_id"]
    return (
        VAULT_CREATOR_GRANT.inputs(vault_id=vault_id, rbac=rbac, wanted=wanted, policy_holders=[])
        for wanted in (False, True)
    )


@pytest.mark.parametrize("rbac", [True, False])
def test_an_operator_who_becomes_the_creator_is_granted_once_the_declared_grant_has_gone(make_plugin, rbac):
    plugin = make_plugin()
    handler, me = plugin.handler(VAULT_CREATOR_GRANT), plugin.azure.object_id("deployer")
    listed, unlisted = listed_and_not(plugin, rbac)
    idle = handler.create(listed)
    role = plugin.azure.grant(me, SECRETS_OFFICER.title, listed.vault_id) if rbac else None

    assert handler.replacements(Change(listed.to_wire(), unlisted.to_wire(), idle.to_wire())) == ["wanted"]
    granted = handler.create(unlisted)
    if role:
        plugin.azure.arm("DELETE", role)
    else:
        vault = handler.azure.vaults.get(listed.vault_id)
        handler.azure.vaults.change_policy(vault, "remove", me, PRESETS["secretsOfficer"].by_kind())
    assert handler.drift(unlisted, granted) == "the creator's grant was removed"
    handler.delete(listed, idle)

    assert handler.drift(unlisted, granted) is None


def test_deleting_an_idle_grant_grants_nobody(make_plugin):
    plugin = make_plugin()
    handler = plugin.handler(VAULT_CREATOR_GRANT)
    listed, _ = listed_and_not(plugin, rbac=True)

    handler.delete(listed, handler.create(listed))

    assert handler.azure.authorization.made_within(listed.vault_id) == []


def test_the_creator_leaves_secrets_officer_to_the_stack_only_while_an_operator(make_plugin):
    plugin = make_plugin()
    handler, me = plugin.handler(VAULT_CREATOR_GRANT), plugin.azure.object_id("deployer")
    _, alone = listed_and_not(plugin, rbac=True)
    operator, vault_id = alone.model_copy(update={"operators": [me.upper()]}), alone.vault_id
    name = assignment_name(vault_id, me, SECRETS_OFFICER.id)
    declared = f"{vault_id}/providers/Microsoft.Authorization/roleAssignments/{name}"
    role = {"principalId": me, "roleDefinitionId": role_definition_id(vault_id, SECRETS_OFFICER.id)}

    def officers():
        listed = handler.azure.authorization.made_within(vault_id)
        return [each.id for each in listed if each.role_id == SECRETS_OFFICER.id]

    state = handler.create(operator)
    assert officers() == []
    plugin.azure.arm("PUT", declared, {"properties": role})

    assert handler.update(alone, operator, state) == state
    [own] = officers()
    assert own != declared

    assert handler.update(operator, alone, state) == state
    assert officers() == []
