"""Reads secrets from a .env, YAML or JSON file. Each value is the text that was typed: `007` stays `007`.

Messages give a line or a key and never quote the file, since a parser's own message could show a value.
"""

import io
import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePath

import yaml
from dotenv.parser import parse_stream

from keylatch.cli.secrets.entries import VARIABLE, Entry, decoded, secret_name
from keylatch.cli.secrets.wrapped_lines import EnvLine, is_folded_base64, may_be_part_of_a_value
from keylatch.core.errors import Refusal
from keylatch.core.names import VAULT_OBJECT, shown
from keylatch.stack.engine_yaml import fix_for_pasted_text

MOST_FILE_BYTES = 1024 * 1024
MOST_SECRETS = 1000
_MOST_MISTAKES = 20
_MOST_BLANKS = 500
_NESTED = "The value is a list or a mapping. Give each part a name of its own, or write it as quoted text."
_NO_VALUE = 'There is no value. Give one, or "" for an empty secret.'
_CURLY = "These quotes would become part of the value. Use straight ones: ' or \"."
_WRAPPED = (
    "This may be the rest of a value that was wrapped. Put that value on one line. "
    'If this is a secret of its own, quote its value: "" is an empty one.'
)
_FOLDED = (
    "YAML would join this value's lines with spaces. "
    "Write `|` after the colon and the lines below it, or put the value on one line."
)


@dataclass(frozen=True)
class _Pair:
    place: str
    key: str
    value: str = field(repr=False)


def format_of(file_name: str) -> str:
    parts = PurePath(file_name).name.lower().split(".")
    if parts[-1] in ("json", "yaml", "yml"):
        return parts[-1].replace("yml", "yaml")
    if "env" in parts:
        return "env"
    raise Refusal(f"The name {file_name} does not tell its format. Add --format env, yaml or json.")


def read_secrets(saved: bytes, file_format: str) -> list[Entry]:
    """All of the file's secrets, or a Refusal with its mistakes."""
    if len(saved) > MOST_FILE_BYTES:
        raise Refusal(f"The file is larger than {MOST_FILE_BYTES >> 20} MB. Split it.")
    found: dict[str, tuple[str, Entry]] = {}
    mistakes = []
    for pair in _READERS[file_format](decoded(saved)):
        if isinstance(pair, str):
            mistakes.append(pair)
            continue
        try:
            variable = pair.key if file_format == "env" and VARIABLE.fullmatch(pair.key) else None
            entry = Entry(secret_name(pair.key), pair.value, variable)
        except Refusal as refusal:
            mistakes.append(f"{pair.place}: {refusal}")
            continue
        place, first = found.setdefault(entry.name.lower(), (pair.place, entry))
        if first != entry:
            mistakes.append(f"{pair.place}: This names the same secret as {place}. Keep one of them.")
        if len(found) > MOST_SECRETS:
            raise Refusal(f"The file contains more than {MOST_SECRETS} secrets. Split it.")
    if mistakes:
        lines = "".join(f"\n  {line}" for line in mistakes[:_MOST_MISTAKES])
        more = len(mistakes) - _MOST_MISTAKES
        raise Refusal(f"The file has mistakes:{lines}" + (f"\n  and {more} more" if more > 0 else ""))
    if not found:
        raise Refusal(f"The file contains 0 secrets. Give 1 to {MOST_SECRETS}.")
    return [entry for _, entry in found.values()]


def _env(text: str) -> Iterator[_Pair | str]:
    # The parser's time grows with the square of such a run.
    if blanks := re.search(rf"(?<![^\S\r\n])[^\S\r\n]{{{_MOST_BLANKS + 1}}}", text):
        line = len(re.findall(r"\r\n?|\n", text[: blanks.start()])) + 1
        yield f"line {line}: It has more than {_MOST_BLANKS} blanks in a row. Load that value from JSON."
        return
    before: EnvLine | None = None
    # Universal newlines, or a quoted value of several lines would keep the file's carriage returns.
    for binding in parse_stream(io.StringIO(text, newline=None)):
        typed = binding.original.string
        leading = typed[: len(typed) - len(typed.lstrip())].split("\n")
        place = f"line {binding.original.line + len(leading) - 1}"
        if binding.error or (binding.key and binding.value is None):
            yield f"{place}: This is not NAME=VALUE. Close its quotes, and quote a value of several lines."
        if not binding.key or binding.value is None:
            continue
        opening = typed.partition("=")[2].lstrip(" \t")[:1]
        current = EnvLine(binding.key, binding.value, opening in ("'", '"'), indent=len(leading[-1]))
        if may_be_part_of_a_value(current, before):
            yield f"{place}: {_WRAPPED}"
        elif opening != "'" and re.search(r"\$\{\w+[^{}]{0,200}\}", binding.value):
            yield f"{place}: Some programs expand ${{...}}. Write it out, or keep it with single quotes."
        elif opening == "'" and f"'{binding.value}'" not in typed:
            yield f"{place}: Some programs drop a backslash here. Double each, in double quotes."
        elif _is_curly(opening) or (opening == "`" and binding.value.endswith("`")):
            yield f"{place}: {_CURLY}"
        else:
            yield _Pair(place, binding.key, binding.value)
        before = current


def _json(text: str) -> Iterator[_Pair | str]:
    try:
        # As a tuple of pairs, so that a repeated key shows.
        document = json.loads(
            text, object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=str
        )
    except json.JSONDecodeError as error:
        yield (
            f"line {error.lineno}, column {error.colno}: This is not JSON ({error.msg.removesuffix(' at')}). "
            "JSON takes double quotes, no comments and no comma after the last value."
        )
        return
    except RecursionError:
        document = None
    if not isinstance(document, tuple):
        yield 'It must be one object, like {"db-password": "..."}.'
        return
    for number, (key, value) in enumerate(document, 1):
        # A key that is not a valid name may be a misplaced value, so it is not shown.
        place = (
            f"key {shown(key)}" if VAULT_OBJECT.allows(re.sub(r"[_.]", "-", key)) else f"key number {number}"
        )
        if isinstance(value, str | bool):
            yield _Pair(place, key, value if isinstance(value, str) else json.dumps(value))
        else:
            yield f"{place}: {_NO_VALUE if value is None else _NESTED}"


def _yaml(text: str) -> Iterator[_Pair | str]:
    try:
        documents = [each for each in yaml.compose_all(text, yaml.SafeLoader) if each.value != ""]
        events = list(yaml.parse(text, yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        usual = "Indent with spaces, and put a value with special characters in single quotes."
        fix = fix_for_pasted_text(error, text.encode()) or usual
        yield f"{_line(error.problem_mark)}: This is not valid YAML. {fix}"
        return
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        yield "It contains a control character or a bad escape, or is nested very deeply. Remove that."
        return
    if len(documents) > 1 or not all(isinstance(each, yaml.MappingNode) for each in documents):
        yield "It must be one mapping, with a line like `db-password: ...` for each secret."
        return
    aliased = {event.anchor for event in events if isinstance(event, yaml.AliasEvent)}
    for event in events:
        if isinstance(event, yaml.ScalarEvent) and (
            event.tag not in (None, "tag:yaml.org,2002:str") or (event.anchor and event.anchor not in aliased)
        ):
            yield f"{_line(event.start_mark)}: YAML drops a first word that starts with ! or &. Quote it."
    for key, value in (pair for each in documents for pair in each.value):
        place = _line(key.start_mark)
        if not isinstance(key, yaml.ScalarNode) or not isinstance(value, yaml.ScalarNode):
            yield f"{place}: {_NESTED}"
        elif value.tag.endswith(":null"):
            yield f"{place}: {_NO_VALUE}"
        elif not value.style and _is_curly(value.value[:1]):
            yield f"{place}: {_CURLY}"
        elif value.style != "|" and is_folded_base64(text[value.start_mark.index : value.end_mark.index]):
            yield f"{place}: {_FOLDED}"
        else:
            yield _Pair(place, key.value, value.value)


def _is_curly(opening: str) -> bool:
    """A word processor's quotes. The low ones, which open in German, have no category of their own."""
    return bool(opening) and (unicodedata.category(opening) in ("Pi", "Pf") or opening in "\u201a\u201e")


def _line(mark: object) -> str:
    return f"line {getattr(mark, 'line', 0) + 1}"


# Each yields the file's pairs, and a sentence for each mistake.
_READERS: dict[str, Callable[[str], Iterator[_Pair | str]]] = {"env": _env, "json": _json, "yaml": _yaml}
