"""Azure components, listed in `__init__.pyi`. Each loads on first use: the provider's modules are slow."""

import lazy_loader

from keylatch.resources.review import current_review

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# A program that has removed its last component still imports this package, and must still be judged.
current_review()
