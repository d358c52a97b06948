"""Nothing that a release promised may go. `python -m tests.compatibility.record` writes the records."""

from dataclasses import dataclass

import pulumi
import pytest
from pydantic import Field

from keylatch.core.spec import Spec
from tests.compatibility import surface
from tests.compatibility.python_api import constructor


@pytest.mark.parametrize("name", surface.SURFACES)
def test_all_that_was_released_still_works(name):
    released = set((surface.RELEASED / f"{name}.txt").read_text().splitlines())
    assert surface.breaks(released, set(surface.SURFACES[name]())) == []


def test_a_dataclass_may_become_a_spec_if_its_fields_keep_their_positions():
    @dataclass
    class Before:
        path: str
        read_only: bool = False

    class After(Spec):
        path: str = Field(kw_only=False)
        read_only: bool = Field(default=False, kw_only=False)

    class KeywordsOnly(Spec):
        path: str
        read_only: bool = False

    released = set(constructor("Mount", Before))
    assert surface.breaks(released, set(constructor("Mount", After))) == []
    assert surface.breaks(released, set(constructor("Mount", KeywordsOnly))) == [
        "gone: Mount(path) at 0",
        "gone: Mount(read_only) at 1",
    ]


def test_only_the_first_parameter_of_a_component_may_be_renamed():
    class Before(pulumi.ComponentResource):
        def __init__(self, name, args): ...

    class After(pulumi.ComponentResource):
        def __init__(self, resource_name, settings=None, **keywords): ...

    assert surface.breaks(set(constructor("C", Before)), set(constructor("C", After))) == [
        "gone: C(args)",
        "gone: C(args) at 1",
    ]


@pytest.mark.parametrize(
    ("released", "current", "found"),
    [
        ({"f", "f(a)"}, {"f"}, ["gone: f(a)"]),
        ({"f", "f(a) at 0"}, {"f", "f(a) at 1"}, ["gone: f(a) at 0"]),
        ({"f"}, {"f", "f(a)", "f(a) is required"}, ["new: f(a) is required"]),
        ({"t"}, {"t", "t input a", "t input a is required"}, ["new: t input a is required"]),
        ({"file.x"}, {"file.x", "file.x.*.a", "file.x.*.a is required"}, ["new: file.x.*.a is required"]),
        ({"f", "f(a)", "f(a) is required"}, {"f", "f(a)", "f(b)", "g", "g(a)", "g(a) is required"}, []),
    ],
)
def test_what_counts_as_a_break(released, current, found):
    assert surface.breaks(released, current) == found
