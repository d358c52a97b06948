"""The vaults that a program declares, and the moment at which it has asked for all their grants."""

import asyncio
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from keylatch.core.review import Review, current_review

if TYPE_CHECKING:
    from keylatch.azure.vault.base import Vault


@dataclass
class StackVaults:
    declared: list["Vault"] = field(default_factory=list)
    last_grants: list[asyncio.Future[Any]] = field(default_factory=list)
    """Steps that may still grant once the program has ended."""

    async def all_granted(self) -> None:
        await current_review().program_end.wait()
        await asyncio.gather(*self.last_grants)


# By stack, because tests run many programs in one process.
_vaults: WeakKeyDictionary[Review, StackVaults] = WeakKeyDictionary()


def stack_vaults() -> StackVaults:
    return _vaults.setdefault(current_review(), StackVaults())
