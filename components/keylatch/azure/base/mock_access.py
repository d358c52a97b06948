"""Evaluates access on mocks: by a role on the scope or above it, or by a vault's access policy."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from keylatch.core.mocks.call import table
from keylatch.core.mocks.resource import Resource, Verdict, listing

__tracebackhide__ = True
_VAULT = "azure-native:keyvault:Vault"
_OBJECTS = {"VaultKey": "keys", "VaultSecret": "secrets", "VaultCertificate": "certificates"}
_IN_VAULT = re.compile(r"(?i)(.*/Microsoft\.KeyVault/vaults/[^/]+)/(keys|secrets|certificates)/([^/]+)")

# What each word needs: a data action under RBAC, or else the access policy's permission.
_GET_SECRET = ("secrets/getSecret/action", "secrets/get")
_NEEDS = {
    ("secrets", "read"): [_GET_SECRET],
    ("secrets", "write"): [("secrets/setSecret/action", "secrets/set")],
    ("secrets", "delete"): [("secrets/delete", "secrets/delete")],
    ("keys", "read"): [("keys/read", "keys/get")],
    ("keys", "write"): [("keys/create/action", "keys/create")],
    ("keys", "delete"): [("keys/delete", "keys/delete")],
    ("keys", "wrap"): [("keys/wrap/action", "keys/wrapKey"), ("keys/unwrap/action", "keys/unwrapKey")],
    ("keys", "encrypt"): [("keys/encrypt/action", "keys/encrypt")],
    ("keys", "decrypt"): [("keys/decrypt/action", "keys/decrypt")],
    ("keys", "sign"): [("keys/sign/action", "keys/sign")],
    # Its private key is read as the secret of the same name.
    ("certificates", "read"): [("certificates/read", "certificates/get"), _GET_SECRET],
    ("certificates", "write"): [("certificates/create/action", "certificates/create")],
    ("certificates", "delete"): [("certificates/delete", "certificates/delete")],
}


@dataclass(frozen=True)
class Role:
    """A built-in role. Each feature's mocks list theirs in `ROLES`, by GUID."""

    title: str
    actions: Sequence[str] = ()
    data_actions: Sequence[str] = ()
    not_actions: Sequence[str] = ()

    def allows(self, action: str) -> bool:
        # `*` among the actions of Owner covers no data action.
        if _matches(action, [pattern for kind in table("DATA_ACTIONS").values() for pattern in kind]):
            return _matches(action, self.data_actions)
        return _matches(action, self.actions) and not _matches(action, self.not_actions)


@dataclass(frozen=True)
class _Assignment:
    scope: str
    role: Role | None
    """None for a role that no feature's mocks list."""
    title: str
    conditional: bool


def judge(resources: Sequence[Resource], who: str | Resource, action: str, what: str | Resource) -> Verdict:
    principal, target = _principal(resources, who), _target(resources, what, action)
    roles, policies = list(_roles(resources, principal)), list(_policies(resources, principal))
    found: list[bool | None] = []
    in_vault = _IN_VAULT.fullmatch(target)
    if "/" in action:
        needs = [action]
        found.append(_by_role(roles, action, target))
    elif in_vault and (in_vault[2].lower(), action) in _NEEDS:
        vault_id, kind, name = in_vault.groups()
        rbac, needs = _uses_rbac(resources, vault_id), []
        for data_action, permission in _NEEDS[kind.lower(), action]:
            scope = f"{vault_id}/{data_action.partition('/')[0]}/{name}"
            needs.append(f"Microsoft.KeyVault/vaults/{data_action}" if rbac else permission)
            found.append(
                _by_role(roles, needs[-1], scope) if rbac else _by_policy(policies, permission, vault_id)
            )
    else:
        words = [word for kind, word in _NEEDS if in_vault and kind == in_vault[2].lower()]
        raise AssertionError(
            f"{action!r} means nothing for {target}. Use {''.join(f'{word}, ' for word in words)}"
            "an action in full, such as Microsoft.Network/virtualNetworks/subnets/join/action."
        )
    states = {True: "held", False: "not held", None: "under a condition, or by an unknown role"}
    needed = [f"{need}: {states[state]}" for need, state in zip(needs, found, strict=True)]
    held = [f"{each.title} on {each.scope}" for each in roles]
    held += [f"{', '.join(permissions)} in the vault {vault}" for vault, permissions in policies]
    return Verdict(
        allowed=all(found),
        refused=all(state is False for state in found),
        reason=f"On {target}, that takes:{listing(needed)}\nThe stack gives {principal}:{listing(held)}",
    )


def _by_role(roles: Sequence[_Assignment], action: str, scope: str) -> bool | None:
    reaching = [
        each for each in roles if f"{scope}/".lower().startswith(f"{each.scope.rstrip('/')}/".lower())
    ]
    possible = [each for each in reaching if each.role is None or each.role.allows(action)]
    if any(each.role and not each.conditional for each in possible):
        return True
    return None if possible else False


def _by_policy(policies: Sequence[tuple[str, list[str]]], permission: str, vault_id: str) -> bool:
    enough = (permission, f"{permission.partition('/')[0]}/all")
    return any(
        vault.lower() == _last_segment(vault_id) and _matches(each, enough)
        for vault, permissions in policies
        for each in permissions
    )


def _roles(resources: Sequence[Resource], principal: str) -> Iterator[_Assignment]:
    for each in resources:
        given = each.inputs
        if (
            each.type == "azure-native:authorization:RoleAssignment"
            and given["principalId"].lower() == principal
        ):
            guid = _last_segment(given["roleDefinitionId"])
            role = table("ROLES").get(guid)
            yield _Assignment(
                given["scope"], role, role.title if role else f"the role {guid}", "condition" in given
            )


def _policies(resources: Sequence[Resource], principal: str) -> Iterator[tuple[str, list[str]]]:
    entries: list[tuple[str, Any]] = []
    for each in resources:
        if each.type == "azure-native:keyvault:AccessPolicy":
            entries.append((each.inputs["vaultName"], each.inputs["policy"]))
        elif each.type == _VAULT:
            inline = each.inputs["properties"].get("accessPolicies", [])
            entries += [(each.outputs["name"], entry) for entry in inline]
    for vault, entry in entries:
        if entry["objectId"].lower() == principal:
            yield vault, [f"{kind}/{name}" for kind, names in entry["permissions"].items() for name in names]


def _uses_rbac(resources: Sequence[Resource], vault_id: str) -> bool:
    """Another team's vault is assumed to use access policies if the stack writes one to it."""
    for each in resources:
        if each.type == _VAULT and str(each.id).lower() == vault_id.lower():
            return bool(each.inputs["properties"].get("enableRbacAuthorization"))
    return not any(
        each.kind == "AccessPolicy" and each.inputs.get("vaultName", "").lower() == _last_segment(vault_id)
        for each in resources
    )


def _principal(resources: Sequence[Resource], who: str | Resource) -> str:
    if isinstance(who, str) and re.fullmatch(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", who):
        return who.lower()
    known: dict[str, set[str]] = {}
    for each in resources:
        if each.kind == "RoleAssignment":
            continue
        # A gate knows an identity by the name that its grants have.
        name = each.inputs.get("principalName", each.name)
        identity = each.outputs.get("identity")
        holder = identity if isinstance(identity, dict) else each.outputs
        if object_id := holder.get("principalId"):
            if each is who:
                return str(object_id).lower()
            if "principalName" in each.inputs or each.is_component or not each.type.startswith("keylatch:"):
                known.setdefault(name, set()).add(object_id.lower())
    if isinstance(who, Resource) or len(known.get(who, ())) != 1:
        raise AssertionError(
            f"{who} is not one identity. Give an object id, an identity's resource, "
            f"or one of these names:{listing(name for name, ids in known.items() if len(ids) == 1)}"
        )
    return known[who].pop()


def _target(resources: Sequence[Resource], what: str | Resource, action: str) -> str:
    if isinstance(what, str) and what.startswith("/"):
        return what.rstrip("/")
    known: dict[str, list[str]] = {}
    for each in resources:
        names, arm_id = {each.name}, each.outputs.get("id") if each.is_component else each.id
        if kind := _OBJECTS.get(each.kind):
            names.add(each.name.replace(f"/{kind}/", "/", 1))
            arm_id = f"{each.inputs['vaultId']}/{kind}/{each.inputs['name']}"
        if isinstance(arm_id, str) and arm_id.startswith("/"):
            if each is what:
                return arm_id
            if each.kind not in ("RoleAssignment", "AccessPolicy"):
                for name in names:
                    known[name] = sorted({*known.get(name, ()), arm_id})
    if isinstance(what, Resource) or len(known.get(what, ())) != 1:
        raise AssertionError(
            f"{what} is not one thing to {action}. Give an ARM id, a resource, "
            f"or one of these names:{listing(sorted(name for name, ids in known.items() if len(ids) == 1))}"
        )
    return known[what][0]


def _matches(action: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(action.lower(), pattern.lower()) for pattern in patterns)


def _last_segment(path: str) -> str:
    return path.rpartition("/")[2].lower()
