"""Resource groups."""

from keylatch.core.catalog import Feature

FEATURE = Feature(
    section="keylatch.azure.resource_group.spec:RESOURCE_GROUP",
    builder="keylatch.azure.resource_group.section:ResourceGroupSection",
    facts="keylatch.azure.resource_group.facts:FACTS",
)
