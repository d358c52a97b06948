"""One role for one principal on one scope, with the gate that waits for it."""

from collections.abc import Mapping, Sequence

import pulumi
from pulumi_azure_native import authorization

from keylatch.azure.principal import Principal
from keylatch.resources.azure_provider import azure_plugin
from keylatch.resources.base import Gate
from keylatch.resources.component import Component
from keylatch.rules.vault_access import Role, assignment_name, role_definition_id
from keylatch.schema.grants import ROLE_GATE


def grant_name(prefix: str, role: Role, principal: Principal) -> str:
    return f"{prefix}/{role.slug}/{principal.name}"


class RoleGrant:
    """Children of `owner`, named `<prefix>/<role>/<principal>`: not after whoever asked first.

    With `external`, the scope's owner assigns the role, and there is only the gate. `protect` is for a
    grant that encrypted data rests on; no other is protected, since access must stay easy to take away.
    `options` are further ones for the assignment.
    """

    def __init__(
        self,
        owner: Component,
        prefix: str,
        scope: pulumi.Output[str],
        principal: Principal,
        role: Role,
        *,
        after: Sequence[pulumi.Resource] = (),
        external: bool = False,
        protect: bool = False,
        options: pulumi.ResourceOptions | None = None,
    ) -> None:
        self._owner, self._scope, self._principal, self._role = owner, scope, principal, role
        self._name = grant_name(prefix, role, principal)
        self._former_names = [f"{prefix}/{role.slug}/{former}" for former in principal.former_names]
        self._after = after
        self.assignment = None if external else self._assign(protect, options)

    def gate(
        self,
        *,
        actions: Sequence[str] = (),
        data_actions: Sequence[str] = (),
        purpose: str = "gate",
        proof: Mapping[str, pulumi.Input[str]] | None = None,
    ) -> Gate:
        """Waits until the principal may do all of these, by this role or any other."""
        inputs = {
            "scope": self._scope,
            "principal_id": self._principal.object_id,
            "principal_name": self._principal.name,
            "role": self._role.title,
            "actions": list(actions),
            "data_actions": list(data_actions),
            "external": self.assignment is None,
            "proof": proof,
            "assigned_on": self.assignment.created_on if self.assignment else "",
        }
        options = self._owner.child(
            *self._after,
            provider=azure_plugin(self._owner),
            formerly=[f"{former}/{purpose}" for former in self._former_names],
        )
        return Gate(ROLE_GATE, f"{self._name}/{purpose}", inputs, options)

    def _assign(self, protect: bool, further: pulumi.ResourceOptions | None) -> authorization.RoleAssignment:
        role_id = self._role.id
        options = self._owner.child(*self._after, formerly=self._former_names)
        return authorization.RoleAssignment(
            self._name,
            role_assignment_name=pulumi.Output.all(self._scope, self._principal.object_id).apply(
                lambda both: assignment_name(both[0], both[1], role_id)
            ),
            scope=self._scope,
            role_definition_id=self._scope.apply(lambda scope: role_definition_id(scope, role_id)),
            principal_id=self._principal.object_id,
            # Without the type, ARM looks the principal up and may not find a new one yet.
            principal_type=self._principal.type,
            # Azure refuses the same assignment twice, so a replacement cannot be made first.
            opts=options.merge(pulumi.ResourceOptions(protect=protect, delete_before_replace=True)).merge(
                further
            ),
        )
