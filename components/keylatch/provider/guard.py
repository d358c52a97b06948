"""Stores a guard's facts. The program judges them, since it must do so before the first write."""

from keylatch.core.wire import GUARD, GuardInputs, State
from keylatch.provider.handler import Handler


class GuardHandler(Handler[GuardInputs, State]):
    type = GUARD

    def create(self, inputs: GuardInputs) -> State:
        return State()
