"""Revokes the grants on a key that are neither the stack's nor, possibly, an AWS service's.

KMS does not say who made a grant, and revoking one of EBS, RDS or Lambda breaks the volume, database or
function. So a grant is foreign only if nothing about it suggests a service. The signs are from
"Viewing grants" and "Examining grants" in the KMS guide.
"""

import contextlib
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

from keylatch.aws.client.worker import AwsWorker
from keylatch.aws.kms.wire import NAME_MARK, DeclaredGrant, ExclusiveGrantsInputs
from keylatch.core.arns import UNIQUE_ID
from keylatch.core.errors import Failure
from keylatch.core.wire import WILL_REMOVE, State
from keylatch.provider.handler import Handler
from keylatch.provider.values import Change, is_known
from keylatch.provider.waiting import Interrupted, NotYet, Ready

Grant = Mapping[str, Any]
"""An entry of ListGrants."""
Ownership = Literal["own", "service", "doubtful", "foreign"]
_IDENTITY = re.compile(r"arn:[a-z-]+:iam::[0-9]{12}:(root|(role|user)/.+)")
# A service-linked role, or one of AWS's own such as aws:ec2-infrastructure.
_SERVICE_ROLE = re.compile(r":role/aws-service-role/|role/aws:")
# A key can have 50,000 grants, and Lambda makes one for each function.
_MOST_DOUBTFUL_NAMED = 10


class KmsExclusiveGrants(AwsWorker, Handler[ExclusiveGrantsInputs, State]):
    def preview(self, change: Change, state: State | None) -> Mapping[str, Any]:
        key_arn = change.new("key_arn")
        if not is_known(key_arn):
            return {}
        either = [*(change.old("declared") or []), *change.new("declared")]
        declared = [DeclaredGrant.model_validate(grant) for grant in either if is_known(grant)]
        try:
            grants = self.attempt("KMS to list the grants", lambda: self._listed(key_arn, declared))
        except Interrupted:
            raise
        except Failure as failure:
            # Not refused: the same `up` may be about to allow it in the key's policy.
            self.operation.warn(f"The grants that `up` will revoke cannot be shown. {failure}")
            return {}
        for grant in grants["foreign"]:
            self.operation.warn(f"{WILL_REMOVE}: {described(grant)}.")
        self._warn_of(grants["doubtful"])
        return {}

    def create(self, inputs: ExclusiveGrantsInputs) -> State:
        return self._sweep(inputs.key_arn, inputs.declared)

    def update(self, inputs: ExclusiveGrantsInputs, old_inputs: ExclusiveGrantsInputs, state: State) -> State:
        # A grant that this run replaces or removes is the engine's to revoke, once nothing depends on it.
        return self._sweep(inputs.key_arn, [*old_inputs.declared, *inputs.declared])

    def drift(self, inputs: ExclusiveGrantsInputs, state: State) -> str | None:
        grants = self._listed(inputs.key_arn, inputs.declared)
        self._warn_of(grants["doubtful"])
        if not grants["foreign"]:
            return None
        found = f"The stack does not grant {'; '.join(map(described, grants['foreign']))}"
        self.operation.warn(f"{found}.")
        return found

    def _sweep(self, key_arn: str, declared: Sequence[DeclaredGrant]) -> State:
        revoked: set[str] = set()

        def swept() -> Ready[list[Grant]] | NotYet:
            grants = self._listed(key_arn, declared)
            for grant in grants["foreign"]:
                if grant["GrantId"] not in revoked and self._revoke(key_arn, grant):
                    revoked.add(grant["GrantId"])
                    self.operation.warn(f"Revoked {described(grant)}.")
            if grants["foreign"]:
                return NotYet(f"KMS still lists {described(grants['foreign'][0])}")
            return Ready(grants["doubtful"])

        self._warn_of(self.until("the key to have no foreign grant", swept, require_stable=True))
        return State()

    def _listed(self, key_arn: str, declared: Sequence[DeclaredGrant]) -> Mapping[Ownership, list[Grant]]:
        """Every page, or an error: nothing is decided from a part of the list."""
        ids, names = {grant.id for grant in declared}, {grant.name for grant in declared}
        grants: dict[Ownership, list[Grant]] = defaultdict(list)
        for grant in self.key_grants(key_arn):
            grants[ownership_of(grant, ids, names)].append(grant)
        return grants

    def _revoke(self, key_arn: str, grant: Grant) -> bool:
        """False if this server does not know the grant: it has gone already, or has yet to arrive."""
        kms = self.aws.kms(key_arn)
        with contextlib.suppress(kms.exceptions.NotFoundException):
            kms.revoke_grant(KeyId=key_arn, GrantId=grant["GrantId"])
            return True
        return False

    def _warn_of(self, doubtful: Sequence[Grant]) -> None:
        if not doubtful:
            return
        named = [described(grant) for grant in doubtful[:_MOST_DOUBTFUL_NAMED]]
        if more := len(doubtful) - len(named):
            named.append(f"and {more} more")
        self.operation.warn(
            f"Not the stack's, but kept, since an AWS service may rely on it: {'; '.join(named)}. "
            "CloudTrail's CreateGrant event says who made a grant, and `aws kms revoke-grant` ends it."
        )


def ownership_of(grant: Grant, own_ids: Collection[str], own_names: Collection[str]) -> Ownership:
    """`own_ids` and `own_names` are those of the grants that were declared with the key."""
    name, grantee = grant.get("Name", ""), grant.get("GranteePrincipal", "")
    # The name of a declared grant under another id is a copy.
    if grant["GrantId"] in own_ids or (NAME_MARK in name and name not in own_names):
        return "own"
    # KMS lists a service as its service principal, or as "AWS Internal".
    is_customers = grantee.startswith("arn:") or UNIQUE_ID.fullmatch(grantee)
    if "GranteeServicePrincipal" in grant or not is_customers or _SERVICE_ROLE.search(grantee):
        return "service"
    return "foreign" if _IDENTITY.fullmatch(grantee) and not _suggests_a_service(grant) else "doubtful"


def _suggests_a_service(grant: Grant) -> bool:
    """A service that grants to a customer's role ties the grant to a resource, or means to retire it."""
    constraints = grant.get("Constraints", {})
    context = constraints.get("EncryptionContextEquals", {}) | constraints.get("EncryptionContextSubset", {})
    return bool(
        grant.get("RetiringPrincipal")
        or grant.get("RetiringServicePrincipal")
        or "RetireGrant" in grant.get("Operations", ())
        or not _IDENTITY.fullmatch(grant.get("IssuingAccount", ""))
        or "SourceArn" in constraints
        or any(key.lower().startswith("aws") or value.startswith("arn:") for key, value in context.items())
    )


def described(grant: Grant) -> str:
    operations = ", ".join(sorted(grant.get("Operations", ())))
    return f"{operations} for {grant['GranteePrincipal']} (grant {grant['GrantId']})"
