"""The home of `subnet_uses`, which users' programs import by this path."""
