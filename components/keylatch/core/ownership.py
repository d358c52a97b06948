"""The tags that say which stack owns a vault object.

The engine creates before it deletes. A renamed resource therefore takes its object over, and is then
followed by the old resource's delete. Each resource that holds the object has a token in a tag, and
only the last one to leave deletes it, in whichever order they come and go.
"""

import hashlib
import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace

STACK_TAG = "keylatch-stack"
_INSTANCES_TAG = "keylatch-instances"
_CONTENT_TAG = "keylatch-recipe"
# A word after the content hash, not a tag of its own: a stack file may use all the other tags of a version.
_DISABLED = "disabled"


@dataclass(frozen=True)
class OwnershipTags:
    stack: str
    instances: tuple[str, ...]
    content_hash: str
    """A digest of the settings that the version was made from. Never of a secret."""

    @classmethod
    def in_tags(cls, tags: Mapping[str, str]) -> "OwnershipTags | None":
        if STACK_TAG not in tags:
            return None
        return cls(tags[STACK_TAG], tuple(tags.get(_INSTANCES_TAG, "").split()), _content_hash(tags))

    def as_tags(self) -> dict[str, str]:
        return {
            STACK_TAG: self.stack,
            _INSTANCES_TAG: " ".join(self.instances),
            _CONTENT_TAG: self.content_hash,
        }

    def joined_by(self, instance: str) -> "OwnershipTags":
        others = (held for held in self.instances if held != self.earlier_try_of(instance))
        return replace(self, instances=(*others, instance))

    def earlier_try_of(self, instance: str) -> str | None:
        """The token of the same URN: its resource is being replaced, or a crash kept it out of state."""
        urn_digest = instance.partition(".")[0]
        return next((held for held in self.instances if held.partition(".")[0] == urn_digest), None)

    def left_by(self, instance: str) -> "OwnershipTags":
        return replace(self, instances=tuple(held for held in self.instances if held != instance))


def has_disabled_mark(tags: Mapping[str, str]) -> bool:
    """Whether a stack's `enabled: false` is what disabled the version with these tags."""
    return tags.get(_CONTENT_TAG, "").endswith(_DISABLED)


def with_disabled_mark(tags: Mapping[str, str], marked: bool) -> dict[str, str]:
    others = {name: value for name, value in tags.items() if name != _CONTENT_TAG}
    content_hash = f"{_content_hash(tags)} {_DISABLED}".strip() if marked else _content_hash(tags)
    return others | ({_CONTENT_TAG: content_hash} if content_hash else {})


def _content_hash(tags: Mapping[str, str]) -> str:
    return tags.get(_CONTENT_TAG, "").removesuffix(_DISABLED).strip()


def new_instance(urn: str) -> str:
    return f"{digest(urn)[:8]}.{secrets.token_hex(4)}"


def digest(settings: object) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]
