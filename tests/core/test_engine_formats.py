import pytest

from keylatch.core.engine_formats import Urn


@pytest.mark.parametrize(
    ("text", "stack", "ancestor_types", "own_type", "name"),
    [
        ("urn:pulumi:dev::shop::a:b:C::plain", "dev", [], "a:b:C", "plain"),
        ("urn:pulumi:dev::shop::a:b:A$a:b:B$a:b:C::x::$y", "dev", ["a:b:A", "a:b:B"], "a:b:C", "x::$y"),
        ("", "", [], "", ""),
    ],
)
def test_a_urn_is_split_into_its_parts(text, stack, ancestor_types, own_type, name):
    urn = Urn.parse(text)
    assert (urn.stack, urn.ancestor_types, urn.type, urn.name) == (stack, ancestor_types, own_type, name)
