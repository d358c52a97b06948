"""Key policies from what principals mean to do, before they are put into stored form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from keylatch.aws.base.scope import AwsScope
from keylatch.aws.kms.key_policy.document import VERSION, PolicyRefusal, Statement, StoredPolicy, listed
from keylatch.aws.kms.key_policy.lockout import READS, managers_lack
from keylatch.aws.kms.key_policy.normaliser import normalise
from keylatch.aws.kms.key_policy.reading import read_policy
from keylatch.aws.kms.rules import ENCRYPT, SYMMETRIC, use_operations
from keylatch.core.arns import principal_arn
from keylatch.core.errors import Refusal

AccountAccess = Literal["full", "manage"]

_ACCOUNT = "arn:{{partition}}:iam::{{account}}:root"
# The KMS console's list for administrators, plus importing and replicating, which it lacks.
_MANAGE = (
    *(
        "Create*",
        "Describe*",
        "Enable*",
        "List*",
        "Put*",
        "Update*",
        "Revoke*",
        "Disable*",
        "Get*",
        "Delete*",
    ),
    *("TagResource", "UntagResource", "ScheduleKeyDeletion", "CancelKeyDeletion", "RotateKeyOnDemand"),
    *("ImportKeyMaterial", "ReplicateKey"),
)
_LATER_UPDATES = (
    *("UpdateKeyDescription", "EnableKey", "DisableKey", "TagResource", "UntagResource"),
    *("CreateAlias", "UpdateAlias", "DeleteAlias", "ScheduleKeyDeletion"),
)


@dataclass(frozen=True)
class KeyAccess:
    """Who may do what with a key: said by intent, as a whole `policy`, or both."""

    administrators: Sequence[str] = ()
    users: Sequence[str] = ()
    services: Sequence[str] = ()
    statements: Sequence[Mapping[str, Any]] = ()
    policy: str | Mapping[str, Any] | None = None
    """Takes the place of the statement for the key's own account. The rest is added to it."""
    account_access: AccountAccess | None = None
    bypass_lockout: bool = False

    def stored(
        self, home: AwsScope, spec: str = SYMMETRIC, usage: str = ENCRYPT, needs: Sequence[str] = ()
    ) -> StoredPolicy:
        """`needs` are the operations that deploying this key takes, beyond reading it."""
        policy = normalise(self._document(spec, usage), home, bypass_lockout=self.bypass_lockout)
        if missing := managers_lack(policy.statements, home.account, [*READS, *_actions(needs)]):
            raise PolicyRefusal(
                [
                    f"Policy: Deploying this key takes {', '.join(missing)}, which nobody who may change the "
                    "policy is allowed. Allow that to the role that deploys, or list it under administrators."
                ]
            )
        if missing := managers_lack(policy.statements, home.account, _actions(_LATER_UPDATES)):
            warning = (
                f"The policy does not allow its managers {', '.join(missing)}: later changes may need that."
            )
            return StoredPolicy(policy.document, policy.changes, (*policy.warnings, warning))
        return policy

    def _document(self, spec: str, usage: str) -> object:
        document = self._base()
        added = [*self.statements, *self._intended(spec, usage)]
        if not added or not isinstance(document, dict):
            return document
        # In place, so that a parsed file keeps its record of repeated keys.
        document["Statement"] = [*listed(document.get("Statement", [])), *added]
        return document

    def _base(self) -> object:
        if self.policy is None:
            return {"Version": VERSION, "Statement": []}
        if self.account_access is not None:
            raise Refusal("A policy of your own says what the account may do. Leave accountAccess out.")
        return dict(self.policy) if isinstance(self.policy, Mapping) else read_policy(self.policy)

    def _intended(self, spec: str, usage: str) -> list[Statement]:
        use = _actions(use_operations(spec, usage))
        statements = []
        if self.policy is None:
            # Names the account and never the caller, so that whoever deploys next keeps their rights.
            actions = _actions(_MANAGE) if self.account_access == "manage" else ["kms:*"]
            statements.append(allow("Account", {"AWS": _ACCOUNT}, actions))
        if self.administrators:
            statements.append(allow("Administrators", {"AWS": list(self.administrators)}, _actions(_MANAGE)))
        if self.users:
            statements.append(allow("Users", {"AWS": list(self.users)}, use))
        if self.users and spec == SYMMETRIC:
            # EBS, RDS and their kin work through a grant that they make in the user's name.
            statements.append(
                allow("UsersThroughServices", {"AWS": list(self.users)}, ["kms:CreateGrant"])
                | {"Condition": {"Bool": {"kms:GrantIsForAWSResource": "true"}}}
            )
        if self.services:
            statements.append(allow("Services", {"Service": list(self.services)}, use) | FOR_THIS_ACCOUNT)
        return statements


FOR_THIS_ACCOUNT = {"Condition": {"StringEqualsIfExists": {"aws:SourceAccount": "{{account}}"}}}
"""Keeps a service from using the key for another account. IfExists, since not every service says."""


def check_principal(text: str) -> str:
    """As far as that can be done before the key's account and partition are known."""
    principal_arn(AwsScope(provisional=True).fill(text), None)
    return text


def allow(sid: str, principal: Mapping[str, Any], actions: Sequence[str]) -> Statement:
    return {
        "Sid": sid,
        "Effect": "Allow",
        "Principal": dict(principal),
        "Action": list(actions),
        "Resource": "*",
    }


def _actions(operations: Sequence[str]) -> list[str]:
    return [f"kms:{operation}" for operation in operations]
