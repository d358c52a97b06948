"""Azure components, listed in `__init__.pyi`. Each loads on first use: the provider's modules are slow."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
