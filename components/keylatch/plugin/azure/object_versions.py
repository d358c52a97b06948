"""What the versions of a key, a secret or a certificate say: which is newest, and whose they are."""

from typing import Any

from keylatch.cloud.azure.vault_objects import Version
from keylatch.rules.ownership import Marks, has_disabled_mark, with_disabled_mark
from keylatch.schema.vault_objects import VaultObjectInputs


def newest_marks(versions: list[Version]) -> Marks | None:
    """Tags belong to a version, and one that someone else added has none of ours."""
    return next(filter(None, (Marks.in_tags(each.tags) for each in reversed(versions))), None)


def in_order(versions: list[Version], known: str | None, recipe: str | None = None) -> list[Version]:
    """Creation times are whole seconds. Among equals, the version that we wrote last is the newest."""

    def follows_recipe(version: Version) -> bool:
        marks = Marks.in_tags(version.tags)
        return marks is not None and marks.recipe == recipe

    return sorted(versions, key=lambda each: (each.created, follows_recipe(each), each.version == known))


def retagged(version: Version, tags: dict[str, str]) -> dict[str, str]:
    """`tags` for a version that exists, which goes on saying whether a stack disabled it."""
    return with_disabled_mark(tags, has_disabled_mark(version.tags))


def stale_properties(
    current: Version, inputs: VaultObjectInputs, marks: Marks, *, is_newest: bool = True
) -> dict[str, Any]:
    """By the SDKs' argument names. A date that the stack does not set is left to the vault.

    A version that has a successor may have been disabled by hand because it leaked, so that is left too.
    """
    wanted = {
        "enabled": (current.enabled, inputs.enabled and (is_newest or current.enabled)),
        "expires_on": (current.expires, inputs.expires or current.expires),
        "not_before": (current.not_before, inputs.not_before or current.not_before),
        "tags": (dict(current.tags), retagged(current, inputs.tags | marks.as_tags())),
    }
    return {name: value for name, (found, value) in wanted.items() if found != value}
