"""Tells when the program has declared everything.

`pulumi.run` has one slot, which is the user's, and an `apply` is too early: a blocking look-up turns the
event loop in the middle of the program. The SDK also goes on registering resources after the program has
raised. So this watches the SDK's own coroutine, and refuses an SDK in which it cannot.
"""

import asyncio
from collections.abc import Awaitable, Callable
from types import FrameType
from typing import Any

import pulumi
from pulumi.runtime import stack

_RUNS_THE_PROGRAM = "run_pulumi_func"
_FOLLOWS_THE_PROGRAM = "wait_for_rpcs"
_ITS_ERROR = "ex"
_POLL_SECONDS = 0.01


class ProgramEnd:
    def __init__(self) -> None:
        runs = getattr(getattr(stack, _RUNS_THE_PROGRAM, None), "__code__", None)
        if runs is None or _ITS_ERROR not in runs.co_varnames or _FOLLOWS_THE_PROGRAM not in runs.co_names:
            raise pulumi.RunError(
                "With this version of the `pulumi` package, Keylatch cannot tell when the program has ended, "
                "which its guards need. Upgrade both."
            )
        self._runner: asyncio.Task[Any] | None = None
        self._is_reached = False
        self.error: BaseException | None = None
        """What the program raised, having declared only a part."""

    @property
    def is_reached(self) -> bool:
        if self._is_reached:
            return True
        self._runner = self._runner or next(filter(_frames_in_the_sdk, asyncio.all_tasks()), None)
        frames = _frames_in_the_sdk(self._runner) if self._runner else {}
        if _FOLLOWS_THE_PROGRAM in frames and _RUNS_THE_PROGRAM in frames:
            self._is_reached, self.error = True, frames[_RUNS_THE_PROGRAM].f_locals[_ITS_ERROR]
        return self._is_reached

    async def wait(self) -> None:
        while not self.is_reached:
            await asyncio.sleep(_POLL_SECONDS)

    def then(self, step: Callable[[], Awaitable[None]]) -> None:
        """`step` may still declare resources. It is left out if the program raised."""

        async def when_ended() -> None:
            await self.wait()
            if self.error is None:
                await step()

        # The SDK waits for every output, and reports its error.
        pulumi.Output.all(when_ended())


def _frames_in_the_sdk(task: asyncio.Task[Any]) -> dict[str, FrameType]:
    frames: dict[str, FrameType] = {}
    awaited: Any = task.get_coro()
    while frame := getattr(awaited, "cr_frame", None):
        if frame.f_globals is vars(stack):
            frames[frame.f_code.co_name] = frame
        awaited = awaited.cr_await
    return frames
