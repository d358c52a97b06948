"""Stores a guard's facts. The program judges them, since it must do so before the first write."""

from keylatch.plugin.handler import Handler
from keylatch.schema.base import State
from keylatch.schema.guard import GUARD, GuardInputs


class Guard(Handler[GuardInputs, State]):
    type = GUARD

    def create(self, inputs: GuardInputs) -> State:
        return State()
