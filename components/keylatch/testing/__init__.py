"""Unit tests for stacks, on Pulumi's mocks: no CLI, no credentials, no cloud.

pytest imports this package when it starts, so its contents, listed in `__init__.pyi`, load on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
