"""What Keylatch's checks and commands know of role assignments and the gates on grants."""

from keylatch.core.facts import Facts, TypeFacts, Untagged

ROLE_ASSIGNMENT = "azure-native:authorization:RoleAssignment"

FACTS = Facts(
    types=[
        TypeFacts(
            ROLE_ASSIGNMENT,
            leftover=Untagged(
                "{scope}/providers/Microsoft.Authorization/roleAssignments/{roleAssignmentName}",
                "2022-04-01",
                compared=["principalId"],
            ),
        ),
    ],
    gates={
        "keylatch:azure:AccessPolicyGate": "the access policy is in force",
        "keylatch:azure:AuthorizationGate": "the deployers' new grants are in place",
        "keylatch:azure:RoleGate": "the role is in force",
    },
)
