"""Turns a stack file into components."""

from keylatch.environment.deployment import deploy
from keylatch.environment.environment import Environment

__all__ = ["Environment", "deploy"]
