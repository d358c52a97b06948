"""What every section's model is built on."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal, get_args

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_camel

from keylatch.rules.refusal import Refusal
from keylatch.settings.fields import EntryName
from keylatch.settings.findings import KeyPath

if TYPE_CHECKING:
    from keylatch.settings.access import VaultNeed
    from keylatch.settings.place import Place


class Model(BaseModel):
    """A mapping in the stack file. The docstring under a field is its entry in the reference."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        allow_inf_nan=False,
        defer_build=True,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        validate_by_name=True,
    )

    cloud: ClassVar[Literal["azure", "aws"] | None] = None
    """The cloud whose location or region the stack must then give."""
    shorthand: ClassVar[str | None] = None
    """The field that a value stands for where it is written in place of the mapping."""

    @model_validator(mode="before")
    @classmethod
    def _read_empty_values(cls, typed: Any) -> Any:
        """An empty key counts as left out, unless being there switches something on: `firewall:` is `{}`."""
        if typed is None:
            return {}
        if cls.shorthand and isinstance(typed, str | int | float):
            return {to_camel(cls.shorthand): typed}
        if not isinstance(typed, dict):
            return typed
        read = dict(typed)
        for name, field in cls.model_fields.items():
            key = field.alias or name
            if key in read and read[key] is None:
                if field.default is None and any(map(is_model, get_args(field.annotation))):
                    read[key] = {}
                else:
                    del read[key]
        return read

    def check(self, at: "Place") -> None:
        """Reports what conflicts, here or with the rest of the stack. Called on every model in the stack."""

    def vault_needs(self, path: KeyPath) -> Iterable["VaultNeed"]:
        """The access to keys, secrets and certificates that this declares."""
        return ()

    def given(self, *fields: str) -> list[str]:
        """Those of the fields that the file sets, as the file spells them."""
        return [to_camel(name) for name in fields if name in self.model_fields_set]

    def require_one_of(self, *fields: str) -> None:
        if sum(getattr(self, name) is not None for name in fields) != 1:
            raise Refusal(f"Give exactly one of: {', '.join(map(to_camel, fields))}.")


class Entry(Model):
    """One of several things that the file names. Hold them in a `dict[str, ...]`, which checks the names."""

    renamed_from: EntryName | None = None
    """The name that this entry was first deployed under. Without it, a renamed entry is a new thing."""

    def first_name(self, entry: str) -> str:
        return self.renamed_from or entry

    def fixed_name(self, entry: str) -> str | None:
        """Its name in the cloud, if no suffix is added. No two entries of a section may share one."""
        return None


def is_model(annotation: object) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Model)


def walk(value: object, path: KeyPath) -> Iterator[tuple[KeyPath, object]]:
    """A value and everything in it, each with its place in the file."""
    yield path, value
    inner: Iterable[tuple[str | int, object]] = ()
    if isinstance(value, Model):
        inner = ((to_camel(name), held) for name, held in value)
    elif isinstance(value, dict):
        inner = value.items()
    elif isinstance(value, tuple | list):
        inner = enumerate(value)
    for key, held in inner:
        yield from walk(held, (*path, key))
