"""The names that Azure allows: "Naming rules and restrictions for Azure resources"."""

import re
from dataclasses import dataclass

from keylatch.core.errors import Refusal
from keylatch.core.names import AUTO_NAME_SUFFIX, shown


@dataclass(frozen=True)
class ResourceName:
    """Unlike a `names.NameRule`, it allows for the length of Pulumi's random suffix."""

    noun: str
    shortest: int
    longest: int
    pattern: str
    characters: str
    separator: str = ""
    """Goes between an entry's name and the random suffix."""

    def check(self, name: str) -> str:
        if not self._allows(name):
            allowed = f"{self.shortest} to {self.longest} {self.characters}"
            raise Refusal(f"{shown(name)} is not a valid {self.noun} name. Use {allowed}.")
        return name

    def check_entry(self, entry: str, name: str | None) -> None:
        """Checks `name` if it is set, and otherwise the entry's name with a random suffix."""
        suffix = self.separator + "0" * AUTO_NAME_SUFFIX
        if name is not None:
            self.check(name)
        elif not self._allows(entry + suffix):
            raise Refusal(
                f"{entry!r} cannot begin the name of a {self.noun}. "
                f"Use at most {self.longest - len(suffix)} {self.characters}, or give it a `name`."
            )

    def _allows(self, name: str) -> bool:
        return self.shortest <= len(name) <= self.longest and bool(re.fullmatch(self.pattern, name, re.ASCII))


NETWORKING = (
    r"[A-Za-z0-9]([\w.-]*\w)?",
    "letters, digits, underscores, dots and hyphens, with a letter or digit first and no dot or hyphen last",
)
LOWER_CASE = (r"[a-z0-9]+(-[a-z0-9]+)*", "lower-case letters and digits, with single hyphens between them")
VIRTUAL_NETWORK = ResourceName("network", 2, 64, *NETWORKING, separator="-")
SUBNET = ResourceName("subnet", 1, 80, *NETWORKING)
SECURITY_GROUP = ResourceName("security group", 1, 80, *NETWORKING, separator="-")
SECURITY_RULE = ResourceName("security rule", 1, 80, *NETWORKING)
