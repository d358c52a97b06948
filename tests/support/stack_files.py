"""Stack files for the tests of reading and checking them."""

import json
from pathlib import Path

from keylatch.core.findings import StackRefusal, dotted
from keylatch.stack.config import Config
from keylatch.stack.load import load_stack

REPOSITORY = Path(__file__).parents[2]
SHIPPED = sorted([*REPOSITORY.glob("Pulumi.*.yaml"), *REPOSITORY.glob("examples/*/Pulumi.*.yaml")])
PLACES = {"azure-native:location": "eastus2", "aws:region": "us-east-1"}

FOUR_MISTAKES = """\
config:
  azure-native:location: eastus2
  platform:vaults:
    app:
      purgeProtecton: false
      name: my_vault
      keys: {Data: {}, data: {}}
      secrets:
        api-token: {fromConfig: apiToken}
"""

SCALARS = {
    "2027-06-30T23:20:50.52Z": "2027-06-30 23:20:50.52 +0000 UTC",
    "2027-06-30T23:20:50+05:17": "2027-06-30 23:20:50 +0517 +0517",
    "2027-06-30 23:20:50": "2027-06-30 23:20:50 +0000 UTC",
    "2027-06-30T23:20:50": "2027-06-30T23:20:50",
    "2012-10-17": "2012-10-17 00:00:00 +0000 UTC",
    "2027-6-3": "2027-06-03 00:00:00 +0000 UTC",
    "2027-02-30": "2027-02-30",
    "111122223333": 111122223333,
    "012345678901": 12345678901,
    "012345670123": 1402433619,
    "0o17": 15,
    "0x1F": 31,
    "0b101": 5,
    "1_000": 1000,
    "+12": 12,
    "-0": 0,
    "1e3": 1000,
    ".5": 0.5,
    "1.30": 1.3,
    "1.0": 1,
    "1.30.2": "1.30.2",
    "12:30": "12:30",
    "10.1.0.0/16": "10.1.0.0/16",
    "15m": "15m",
    "yes": "yes",
    "off": "off",
    "True": True,
    "FALSE": False,
    "tRUE": "tRUE",
    "~": None,
    "": None,
    "'012'": "012",
    '"true"': "true",
    "!!str 12": "12",
    "=": "=",
    "Zürich <&> 東京": "Zürich <&> 東京",
}
"""What is typed, and what a program receives. An engine test holds this table to the real CLI."""


def config_of(values, *, secrets=None, environ=None, folder=REPOSITORY, is_partial=False):
    """A key without a namespace is the project's, and None removes one of `PLACES`."""

    def keyed(given):
        return {key if ":" in key else f"platform:{key}": value for key, value in given.items()}

    texts = {
        key: value if isinstance(value, str) else json.dumps(value, sort_keys=True)
        for key, value in keyed(PLACES | values).items()
        if value is not None
    }
    hidden = keyed(secrets or {})
    return Config(
        project="platform",
        folder=folder,
        values=texts | hidden,
        secret_keys=set(hidden),
        environ=environ or {},
        is_partial=is_partial,
    )


def mistakes_in(values, **options):
    """The messages by path, without the project's name."""
    try:
        load_stack(config_of(values, **options))
    except StackRefusal as refusal:
        return {dotted(each.path).removeprefix("platform:"): each.message for each in refusal.mistakes}
    return {}
