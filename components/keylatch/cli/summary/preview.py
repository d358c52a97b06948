"""Reads what `pulumi preview --json` prints: the CLI's `display.PreviewDigest`."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from keylatch.core.engine_formats import UNKNOWN, Urn
from keylatch.core.errors import Refusal

MAX_BYTES = 64 * 2**20
MAX_STEPS = 50_000
MAX_VALUES = 2_000_000
"""Memory grows with these, and 64 MiB of `{},` would take gigabytes."""
SECRET = "[secret]"
_FIX = "Give it what `pulumi preview --json` prints."
_NO_CHANGE = ("same", "read", "refresh", "discard", "read-replacement", "discard-replaced")
_PARTS_OF_A_REPLACEMENT = ("create-replacement", "import-replacement", "remove-pending-replace")
_Texts = Annotated[list[str], Field(fail_fast=True)]


def _bounded(given: object) -> object:
    """pydantic keeps an error for each bad value of a mapping, which takes a kilobyte."""
    if isinstance(given, dict) and len(given) > MAX_STEPS:
        raise ValueError("too many properties")
    return given


class _Printed(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        """Go prints an empty list or map as null."""
        return {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given


class State(_Printed):
    custom: bool = False
    parent: str = ""
    inputs: dict[str, Any] = {}
    outputs: dict[str, Any] = {}
    dependencies: _Texts = []
    property_dependencies: Annotated[dict[str, _Texts | None], BeforeValidator(_bounded)] = {}
    retain_on_delete: bool = False

    def value(self, path: str) -> Any:
        """The input at a dotted path, or None."""
        found: Any = self.inputs
        for key in path.split("."):
            found = found.get(key) if isinstance(found, dict) else None
        return found

    def text(self, path: str) -> str:
        """Empty unless the input is text that the preview knows and may show."""
        found = self.value(path)
        return found if isinstance(found, str) and found not in (UNKNOWN, SECRET) else ""

    def texts(self, path: str) -> list[str]:
        found = self.value(path)
        return [each for each in found if isinstance(each, str)] if isinstance(found, list) else []


class _PropertyDiff(_Printed):
    kind: str = ""


class Step(_Printed):
    op: str
    urn: str
    old_state: State | None = None
    new_state: State | None = None
    diff_reasons: _Texts = []
    replace_reasons: _Texts = []
    detailed_diff: Annotated[dict[str, _PropertyDiff], BeforeValidator(_bounded)] = {}

    @property
    def name(self) -> str:
        return Urn.parse(self.urn).name

    @property
    def type(self) -> str:
        """The provider's token, without azure-native's API version."""
        return re.sub(r"/v\d{8}\w*:", ":", Urn.parse(self.urn).type)

    @property
    def kind(self) -> str:
        return self.type.rpartition(":")[2]

    @property
    def state(self) -> State:
        return self.new_state or self.old_state or State()

    @property
    def is_gate(self) -> bool:
        return self.type.startswith("keylatch:") and self.type.endswith("Gate")

    @property
    def causes(self) -> list[str]:
        """The properties that force a replacement, as exactly as the provider names them."""
        exact = [path for path, diff in self.detailed_diff.items() if diff.kind.endswith("-replace")]
        return sorted(exact or self.replace_reasons)


class Diagnostic(_Printed):
    urn: str = ""
    message: str = ""
    severity: str = ""


class _Digest(_Printed):
    steps: list[Step] = Field([], fail_fast=True)
    diagnostics: list[Diagnostic] = Field([], fail_fast=True)
    change_summary: dict[str, int] | None = None


@dataclass(frozen=True)
class Preview:
    stack: str = ""
    changes: tuple[Step, ...] = ()
    """One step for each change: a replacement's parts are folded into its `replace`."""
    errors: tuple[Diagnostic, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()
    failed: bool = False


def read_preview(content: bytes) -> Preview:
    document = _document(content)
    for key in ("steps", "diagnostics"):
        if isinstance(listed := document.get(key), list) and len(listed) > MAX_STEPS:
            raise _too_large(f"has more than {MAX_STEPS:,} {key}")
    try:
        digest = _Digest.model_validate(document)
    except ValidationError as error:
        # The value is left out, since it could be a secret.
        where = ".".join(map(str, error.errors()[0]["loc"][:3]))
        raise Refusal(f"This is not a valid preview: {where} has an unexpected type. {_FIX}") from None
    if not digest.model_fields_set:
        raise Refusal(f"This is JSON, but it has no steps and no changeSummary. {_FIX}")
    errors = tuple(each for each in digest.diagnostics if each.severity == "error")
    return Preview(
        stack=Urn.parse(digest.steps[0].urn).stack if digest.steps else "",
        changes=tuple(_changes(digest.steps)),
        errors=errors,
        warnings=tuple(each for each in digest.diagnostics if each.severity == "warning"),
        # The engine counts its steps last, so a preview without the count was cut short.
        failed=bool(errors) or digest.change_summary is None,
    )


def _too_large(how: str) -> Refusal:
    return Refusal(f"The preview {how}. Leave out --show-sames, or split the stack.")


def _document(content: bytes) -> dict[str, Any]:
    if len(content) > MAX_BYTES:
        raise _too_large(f"is larger than {MAX_BYTES // 2**20} MiB")
    if sum(map(content.count, b",[{")) > MAX_VALUES:
        raise _too_large(f"contains more than {MAX_VALUES:,} values")
    # PowerShell redirects as UTF-16, and a first run prints its installation around the document.
    text = content.decode(json.detect_encoding(content), errors="replace")
    start = re.search(r"^[ \t]*\{", text, re.MULTILINE)
    if start is None:
        raise Refusal(f"The input {'contains no JSON object' if text.strip() else 'is empty'}. {_FIX}")
    try:
        return dict(json.JSONDecoder().raw_decode(text, start.end() - 1)[0])
    except json.JSONDecodeError as error:
        raise Refusal(f"The JSON is broken or cut short at line {error.lineno}. {_FIX}") from None
    except (RecursionError, ValueError):
        raise Refusal(f"The JSON is nested too deeply, or has a number too long to read. {_FIX}") from None


def _changes(steps: list[Step]) -> Iterator[Step]:
    replaced = {step.urn for step in steps if step.op == "replace"}
    for step in steps:
        if step.op == "delete-replaced":
            # On its own, this finishes a replacement that an earlier `up` began.
            if step.urn not in replaced:
                yield step.model_copy(update={"op": "delete"})
        elif step.op not in (*_NO_CHANGE, *_PARTS_OF_A_REPLACEMENT):
            yield step
