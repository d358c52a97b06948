"""What Keylatch's checks and commands know of IAM roles."""

from keylatch.core.facts import Facts, TypeFacts

ROLE = "aws:iam/role:Role"
ROLE_POLICY = "aws:iam/rolePolicy:RolePolicy"
FACTS = Facts(types=[TypeFacts(ROLE, "role", access_loss="Policies and grants that name it stop working.")])
