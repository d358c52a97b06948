"""Random values for generated secrets."""

import secrets
import string

# These need no quoting in a URL's user info, a connection string, YAML or a shell, unless they come first.
_SYMBOLS = "-._~"
_LETTERS_AND_DIGITS = (string.ascii_lowercase, string.ascii_uppercase, string.digits)
_CLASSES = {
    "alphanumeric": _LETTERS_AND_DIGITS,
    "symbols": (*_LETTERS_AND_DIGITS, _SYMBOLS),
    "hex": ("0123456789abcdef",),
}


def generate(length: int, characters: str) -> str:
    """Holds every class of character if there is room, since password rules ask for that."""
    classes = _CLASSES[characters]
    alphabet = "".join(classes)
    while True:
        value = "".join(secrets.choice(alphabet) for _ in range(length))
        has_every_class = length < len(classes) or all(set(value) & set(each) for each in classes)
        if has_every_class and not value.startswith(tuple(_SYMBOLS)):
            return value
