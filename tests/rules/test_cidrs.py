from ipaddress import IPv4Network
from itertools import islice

from hypothesis import given, settings
from hypothesis import strategies as st

from keylatch.core.cidrs import subnet_problems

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
