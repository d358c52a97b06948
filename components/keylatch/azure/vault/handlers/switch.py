"""`enabled`, for every version of a key, a secret or a certificate.

The request that disables a version also marks it, so that even after a crash, or in another state,
`enabled: true` gives back what `enabled: false` took and nothing that someone disabled by hand.
A certificate's key and secret mirror its attributes ("About Azure Key Vault certificates").
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from keylatch.azure.vault.client.objects import Objects, Version
from keylatch.azure.vault.handlers.operation import ObjectOperation
from keylatch.core.ownership import has_disabled_mark, with_disabled_mark

_MOST_TAGS = 15
_MOST_NAMED = 5


@dataclass(frozen=True)
class Switch:
    """Each method takes all versions, oldest first, and returns them as they are afterwards."""

    objects: Objects
    task: ObjectOperation[Any]
    warn: Callable[[str], None]

    def mark_earlier_work(self, versions: list[Version]) -> list[Version]:
        """Without `disables_every_version`, the stack's version and the newest were disabled unmarked."""
        old = self.task.old_inputs
        if old is None or old.enabled or old.disables_every_version:
            return versions
        reached = (self.task.known, versions[-1].version)
        return [
            self._set(each, enabled=False) if each.version in reached and _is_off_by_hand(each) else each
            for each in versions
        ]

    def on(self, versions: list[Version]) -> list[Version]:
        return [self._set(each, enabled=True) if has_disabled_mark(each.tags) else each for each in versions]

    def off(self, versions: list[Version]) -> list[Version]:
        return [self._set(each, enabled=False) if each.enabled else each for each in versions]

    def _set(self, version: Version, *, enabled: bool) -> Version:
        tags = with_disabled_mark(version.tags, not enabled)
        if len(tags) > _MOST_TAGS:
            tags = dict(version.tags)
            self.warn(
                f"Version {version.version} of {self.task.title} has no room for another tag, so "
                "`enabled: true` will not know that this stack disabled it. Enable it by hand then."
            )
        self.objects.update(self.task.inputs.name, version.version, enabled=enabled, tags=tags)
        return replace(version, enabled=enabled, tags=tags)


def wrongly_switched(versions: list[Version], enabled: bool) -> str | None:
    if enabled:
        wrong = [each for each in versions if has_disabled_mark(each.tags) and not each.enabled]
    else:
        wrong = [each for each in versions if each.enabled]
    return (
        f"versions that are {'still disabled' if enabled else 'enabled'}: {_named(wrong)}" if wrong else None
    )


def left_disabled(task: ObjectOperation[Any], versions: list[Version]) -> str | None:
    """The warning for an edit that enables an object, but not all its versions."""
    left = [each for each in versions if _is_off_by_hand(each)]
    if not left:
        return None
    return f"Versions of {task.title} that this stack did not disable stay disabled: {_named(left)}."


def _is_off_by_hand(version: Version) -> bool:
    return not version.enabled and not has_disabled_mark(version.tags)


def _named(versions: list[Version]) -> str:
    names = ", ".join(each.version for each in versions[:_MOST_NAMED])
    return f"{names} and {len(versions) - _MOST_NAMED} more" if len(versions) > _MOST_NAMED else names
