"""Under mocks nobody else has granted anything."""

FUNCTIONS = {"keylatch:azure:findGrant": lambda call: {"exists": False}}
