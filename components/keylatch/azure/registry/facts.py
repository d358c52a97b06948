"""What Keylatch's checks and commands know of container registries."""

from keylatch.core.facts import IN_GROUP, Facts, Tagged, TypeFacts

REGISTRY = "azure-native:containerregistry:Registry"

FACTS = Facts(
    section="registries",
    component="keylatch:azure:Registry",
    always_creates=[REGISTRY],
    types=[
        TypeFacts(
            REGISTRY,
            "registry",
            leftover=Tagged(IN_GROUP + "Microsoft.ContainerRegistry/registries/{registryName}"),
            contents="images",
            data_loss="Its images are lost.",
            consent_key="",
        ),
    ],
)
