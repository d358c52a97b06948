"""From a policy file, as editors, shells and the AWS CLI save it, to a document."""

import json
from collections import Counter
from typing import Any, NoReturn

from keylatch.core.errors import Refusal

MAX_FILE_BYTES = 1024 * 1024
"""Room for the largest policy, indented, escaped by the AWS CLI and saved as UTF-16."""


class Number(str):
    """A JSON number as it was typed. Through a float, 7.10 and 2**53 + 1 would change."""


class Members(dict[str, Any]):
    """A JSON object that remembers its repeated keys, of which parsers silently keep the last."""

    repeated: tuple[str, ...] = ()


def read_policy(content: bytes | str) -> object:
    text = policy_text(content)
    # `aws kms get-key-policy --output text` prints the policy's name after it.
    document = _parse(text.lstrip("\ufeff").rstrip().removesuffix("\tdefault"))
    # As JSON it prints an object around the policy's text, and with `--query Policy` that text alone.
    if isinstance(document, Members) and "Policy" in document and set(document) <= {"Policy", "PolicyName"}:
        if document.repeated:
            raise Refusal(f'"{document.repeated[0]}" appears twice around the policy. Keep one.')
        document = document["Policy"]
    return _parse(document) if type(document) is str else document


def policy_text(content: bytes | str) -> str:
    if len(content) > MAX_FILE_BYTES:
        raise Refusal("The policy is larger than 1 MB, and KMS takes 32 KB. Is this the right file?")
    if isinstance(content, str):
        return content
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise Refusal(
            f"The policy is neither UTF-8 nor UTF-16: byte {error.start} cannot be read. Save it as UTF-8."
        ) from None


def _parse(text: str) -> object:
    if not text.strip():
        raise Refusal("The policy is empty. It should be a JSON object with a Statement.")
    try:
        return json.loads(
            text, object_pairs_hook=_members, parse_int=Number, parse_float=Number, parse_constant=_constant
        )
    except RecursionError:
        raise Refusal("The JSON is nested far more deeply than a policy. Is this the right file?") from None
    except json.JSONDecodeError as error:
        found = text[error.pos : error.pos + 20].split("\n")[0]
        raise Refusal(
            f"The policy is not JSON: {error.msg.removesuffix(' at')} at line {error.lineno}, "
            f"column {error.colno}, {f'at {found!r}' if found else 'where the text ends'}. "
            "JSON takes straight double quotes, and no comments or trailing commas."
        ) from None


def _members(pairs: list[tuple[str, Any]]) -> Members:
    members = Members(pairs)
    if len(members) < len(pairs):
        uses = Counter(key for key, _ in pairs)
        members.repeated = tuple(key for key in uses if uses[key] > 1)
    return members


def _constant(name: str) -> NoReturn:
    raise Refusal(f"The policy is not JSON: {name} is not a JSON value. Put it in quotes.")
