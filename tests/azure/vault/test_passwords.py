import re

import pytest

from keylatch.azure.vault.passwords import generate


@pytest.mark.parametrize(
    ("characters", "pattern"),
    [
        ("alphanumeric", r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[A-Za-z\d]{8}"),
        ("symbols", r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*[-._~])[A-Za-z\d][A-Za-z\d._~-]{7}"),
        ("hex", r"[\da-f]{8}"),
    ],
)
def test_every_value_has_every_class_of_character(characters, pattern):
    values = {generate(8, characters) for _ in range(200)}
    assert len(values) > 190
    assert [value for value in values if not re.fullmatch(pattern, value)] == []


def test_a_value_too_short_for_every_class_is_still_made():
    assert len(generate(2, "symbols")) == 2
