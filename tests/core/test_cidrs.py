from ipaddress import IPv4Network
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keylatch.core.cidrs import public_rule, subnet_problems
from keylatch.core.errors import Refusal

SPACE = IPv4Network("10.0.0.0/24")
RANGES = st.builds(
    lambda start, length: IPv4Network((int(SPACE.network_address) + start, length), strict=False),
    st.integers(0, 300),
    st.integers(23, 29),
)


@settings(deadline=None, derandomize=True)
@given(st.lists(RANGES, max_size=8))
def test_the_problems_and_the_free_range_are_those_that_comparing_every_pair_finds(ranges):
    found = dict(subnet_problems([SPACE], {str(number): each for number, each in enumerate(ranges)}))
    for number, each in enumerate(ranges):
        fits = each.subnet_of(SPACE) and not any(map(each.overlaps, islice(ranges, number)))
        assert (str(number) not in found) == fits
        if not fits:
            alike = SPACE.subnets(new_prefix=each.prefixlen) if each.prefixlen >= SPACE.prefixlen else ()
            free = next((other for other in alike if not any(map(other.overlaps, ranges))), None)
            assert found[str(number)].endswith(f" {free} is free." if free else "to the address space.")


@pytest.mark.parametrize("text", ["20.1.2.3", "20.1.2.0/24", "172.32.0.0/16", "198.51.100.7/32", "0.0.0.0/0"])
def test_a_firewall_takes_public_addresses_and_ranges(text):
    assert public_rule(text) == IPv4Network(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("20.1.2.3/8", "Write 20.1.2.3 for one address, or 20.0.0.0/8"),
        ("172.31.0.0/16", "only public addresses. Use the VPN"),
        ("127.0.0.1", "only public addresses"),
        ("2001:db8::1", "not a valid IPv4 address or range"),
    ],
)
def test_a_firewall_refuses_all_others(text, words):
    with pytest.raises(Refusal, match=words):
        public_rule(text, "Use the VPN.")
