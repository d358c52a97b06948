"""Managed identities."""

from keylatch.core.catalog import Feature

FEATURE = Feature(
    section="keylatch.azure.identity.spec:IDENTITIES",
    builder="keylatch.azure.identity.section:IdentitiesSection",
    wire="keylatch.azure.identity.wire",
    handlers={
        "keylatch:azure:findIdentity": "keylatch.azure.identity.handlers:FindIdentity",
    },
    mocks="keylatch.azure.identity.mocks",
    facts="keylatch.azure.identity.facts:FACTS",
)
