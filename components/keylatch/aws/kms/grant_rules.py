"""Whose a listed grant is. KMS does not say who made one, so this goes by what the grant looks like.

Revoking a grant of EBS, RDS or Lambda takes the volume, database or function down. So a grant is
foreign only if nothing about it suggests a service. The signs are from "Viewing grants" and
"Examining grants" in the KMS guide.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any, Literal

from keylatch.core.arns import UNIQUE_ID

Grant = Mapping[str, Any]
"""An entry of ListGrants."""
Standing = Literal["own", "service", "doubtful", "foreign"]

NAME_MARK = "/grants/"
"""In the name of each grant that a `KmsKey` makes. A grant has no tags."""

_IDENTITY = re.compile(r"arn:[a-z-]+:iam::[0-9]{12}:(root|(role|user)/.+)")
# A service-linked role, or one of AWS's own such as aws:ec2-infrastructure.
_SERVICE_ROLE = re.compile(r":role/aws-service-role/|role/aws:")


def standing(grant: Grant, own_ids: Collection[str], own_names: Collection[str]) -> Standing:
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
