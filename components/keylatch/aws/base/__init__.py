"""What AWS's features share."""

from keylatch.core.catalog import Feature

FEATURE = Feature(
    mocks="keylatch.aws.base.mocks",
    facts="keylatch.aws.base.facts:FACTS",
)
