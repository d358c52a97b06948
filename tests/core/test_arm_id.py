import pytest

from keylatch.core.references import ArmId

GROUP = "/subscriptions/5d3c1f0a-8a6e-4b7d-9c21-0e4f6a7b8c9d/resourceGroups/Shop"


@pytest.mark.parametrize("rest", ["", "/", "/providers/Microsoft.KeyVault/vaults/app/keys/Data"])
def test_splitting_a_valid_id_agrees_with_parsing_it(rest):
    assert ArmId.split(GROUP + rest) == ArmId.parse(GROUP + rest)


def test_splitting_checks_nothing_and_keeps_the_case():
    assert ArmId.split("/subscriptions/S") == ArmId("S", "")
