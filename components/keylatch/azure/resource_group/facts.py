"""What Keylatch's checks and commands know of resource groups."""

from keylatch.core.facts import Facts, Tagged, TypeFacts

GROUP = "azure-native:resources:ResourceGroup"

FACTS = Facts(
    types=[
        TypeFacts(
            GROUP,
            "resource group",
            leftover=Tagged("/subscriptions/{subscriptionId}/resourceGroups/{resourceGroupName}"),
            contents="other resources",
            data_loss="Everything in it is deleted with it.",
        ),
    ],
)
