"""What turns one section of the stack file into components, and the run in which sections find each other."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, TypeVar, cast

import pulumi

from keylatch.core import catalog
from keylatch.core.ownership import STACK_TAG
from keylatch.core.references import ArmId, Reference
from keylatch.core.review import current_review
from keylatch.core.spec import Tags, walk
from keylatch.stack.model import SectionKey, Stack


class Section(ABC):
    """Builds one section of the stack file when it is constructed."""

    key: ClassVar[SectionKey[Any]]
    built: Any
    """Its component, or its components by entry."""

    def __init__(self, sections: "Sections") -> None:
        self.sections = sections
        self.stack = sections.stack

    @abstractmethod
    def outputs(self) -> object:
        """What the stack exports under the section's name."""

    def finish(self) -> None:  # noqa: B027
        """Runs before the next section is built. It may ask for a section that itself asks for this one."""


SectionT = TypeVar("SectionT", bound=Section)


class Sections:
    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self.built: dict[type[Section], Section] = {}

    def section(self, kind: type[SectionT]) -> SectionT:
        """Builds it on first use, so the order of sections follows from what they ask for."""
        if kind not in self.built:
            self.built[kind] = kind(self)
        return cast(SectionT, self.built[kind])

    def named(self, field: str) -> Section:
        builder = next(
            each.builder for each in catalog.features() if each.builder and _key_of(each).field == field
        )
        kind: type[Section] = resolve_name(builder)
        return self.section(kind)

    def build(self) -> None:
        """Builds the sections that the file has, and the resource group if one of them asks for it."""
        for key in (_key_of(each) for each in catalog.features() if each.builder):
            if self.stack[key] and not key.default:
                self.named(key.field).finish()

    def secret(self, config_key: str) -> pulumi.Output[str]:
        namespace, _, key = config_key.rpartition(":")
        return pulumi.Config(namespace or None).require_secret(key)


def _key_of(feature: catalog.Feature) -> SectionKey[Any]:
    key: SectionKey[Any] = resolve_name(feature.section or "")
    return key


def entry_options(stack: Stack) -> pulumi.ResourceOptions:
    return pulumi.ResourceOptions(protect=stack.protect)


def entry_tags(stack: Stack, own: Tags | None = None) -> Tags:
    return {**stack.tags, **(own or {}), STACK_TAG: current_review().history.stack}


T = TypeVar("T")


class Existing(Generic[T]):
    def __init__(self, stack: Stack, build: Callable[[str, str, bool], T]) -> None:
        """`build` takes a name for the component, the ARM id, and whether the owner grants."""
        self._build = build
        self._built: dict[str, T] = {}
        # One `grants: external` applies to every mention of that id, so the stack never grants on it.
        self._external = {
            str(value).lower()
            for _, value in walk(stack, ())
            if isinstance(value, Reference) and value.external
        }

    def get(self, arm_id: ArmId) -> T:
        name = "/".join((arm_id.subscription, arm_id.resource_group, *arm_id.names)).lower()
        if name not in self._built:
            self._built[name] = self._build(name, str(arm_id), str(arm_id).lower() in self._external)
        return self._built[name]
