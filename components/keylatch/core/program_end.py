"""Tells when the program has declared everything.

`pulumi.run` can be called only once, and that call belongs to the user. An `apply` is too early: a blocking
look-up runs the event loop in the middle of the program. The SDK also goes on registering resources after the
program has raised. So this polls the SDK's own coroutine.
"""

import asyncio
from collections.abc import Awaitable, Callable

import pulumi

from keylatch.core.sdk_internals import ProgramRunner

_POLL_SECONDS = 0.01


class ProgramEnd:
    def __init__(self) -> None:
        self._runner = ProgramRunner()
        self._is_reached = False
        self.error: BaseException | None = None
        """What the program raised. It has then declared only some of its resources."""

    @property
    def is_reached(self) -> bool:
        if not self._is_reached:
            self._is_reached, self.error = self._runner.outcome()
        return self._is_reached

    async def wait(self) -> None:
        while not self.is_reached:
            await asyncio.sleep(_POLL_SECONDS)

    def then(self, step: Callable[[], Awaitable[None]]) -> None:
        """`step` may still declare resources. It is skipped if the program raised."""

        async def when_ended() -> None:
            await self.wait()
            if self.error is None:
                await step()

        # The SDK waits for every output, and reports its error.
        pulumi.Output.all(when_ended())
