"""A stack's configuration, as the engine hands it to a program."""

import os
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from pathlib import Path

from keylatch.core.findings import Finding


@dataclass(frozen=True, kw_only=True)
class Config:
    project: str
    folder: Path
    """Where Pulumi.yaml is. Files that the stack names are relative to it."""
    values: Mapping[str, str | None] = field(repr=False)
    """By `namespace:key`. Mappings and lists are JSON. None is a secret that was not decrypted."""
    secret_keys: Set[str] = frozenset()
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)
    is_partial: bool = False
    """The file imports Pulumi ESC environments, whose values only the engine sees."""
    file_mistakes: tuple[Finding, ...] = ()
    """What is lost on the way to the program, so that only a reader of the file can report it."""
    file_warnings: tuple[Finding, ...] = ()
    plain_secure_keys: tuple[Finding, ...] = ()
    """Where `secure` holds text that is no ciphertext. In a section, that is an entry's or a tag's name."""
    unquoted_times: Mapping[str, str] | None = None
    """Each text that the engine makes of a date or time, with the file and line. None in the program."""
    has_sections: bool = True
    """False where the program never calls `deploy()`, so that the project's keys are all its own."""

    def full_key(self, key: str) -> str:
        return key if ":" in key else f"{self.project}:{key}"

    def secret(self, key: str) -> str | None:
        """None where it is missing or not encrypted, and in `keylatch check`, which decrypts nothing."""
        key = self.full_key(key)
        return self.values.get(key) if key in self.secret_keys else None
