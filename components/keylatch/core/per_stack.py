"""What exists once for each stack. A module's global would not do: tests run many stacks in one process."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import pulumi

T = TypeVar("T")

_results: WeakKeyDictionary[pulumi.Resource, dict[object, Any]] = WeakKeyDictionary()


def once_per_stack(function: Callable[[], T]) -> Callable[[], T]:
    """Caches the function's result for the running stack. Outside a stack, nothing is cached."""

    @functools.wraps(function)
    def cached() -> T:
        stack = pulumi.runtime.get_root_resource()
        results = {} if stack is None else _results.setdefault(stack, {})
        if function not in results:
            results[function] = function()
        return cast(T, results[function])

    return cached
