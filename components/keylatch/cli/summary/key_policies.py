"""Changes to KMS key policies by meaning: order, grouping, list syntax and `Sid` are no change."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from keylatch.aws.kms.key_policy import MAX_FILE_BYTES
from keylatch.aws.kms.key_policy.document import listed
from keylatch.cli.summary.access import Access, Difference
from keylatch.cli.summary.markdown import code, series
from keylatch.cli.summary.preview import State, Step


def policy_changes(changes: Iterable[Step]) -> tuple[Difference, list[str]]:
    """The difference, and a sentence for each key whose policies cannot be compared."""
    before: list[Access] = []
    after: list[Access] = []
    unread = []
    for step in changes:
        old, new = step.old_state or State(), step.state
        if not step.type.startswith("aws:kms/") or old.value("policy") == new.value("policy"):
            continue
        key = code(step.name)
        try:
            current, wanted = list(_accesses(old, key)), list(_accesses(new, key))
        # A statement, a principal or a condition may be any JSON value.
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
            unread.append(
                f"**Not compared:** the policy of {key} is secret, malformed or not known until `up`"
            )
        else:
            before += current
            after += wanted
    return Difference.between(before, after), unread


def _accesses(state: State, key: str) -> Iterator[Access]:
    if state.value("policy") is None:
        return
    for statement in listed(json.loads(state.text("policy")[:MAX_FILE_BYTES])["Statement"]):
        terms, denied = _terms(statement), statement["Effect"] == "Deny"
        for who in _principals(statement):
            if "NotAction" in statement:
                but = series(map(code, sorted(listed(statement["NotAction"]))))
                yield Access(f"on {key}", who, f"call any action but {but}", terms, denied)
            for action in listed(statement.get("Action", [])):
                yield Access.to_call(action, key, who, terms, denied=denied)


def _principals(statement: dict[str, Any]) -> list[str]:
    if "NotPrincipal" in statement:
        return [f"anyone but {series(_named(statement['NotPrincipal']))}"]
    return _named(statement["Principal"])


def _named(principal: Any) -> list[str]:
    groups = [principal] if isinstance(principal, str) else principal.values()
    return [_principal(name) for name in sorted({name for group in groups for name in listed(group)})]


def _principal(name: str) -> str:
    if name.endswith(":root"):
        return f"whoever IAM allows in the account {code(name.removesuffix(':root').rpartition(':')[2])}"
    return "**anyone**" if name == "*" else code(name)


def _terms(statement: dict[str, Any]) -> str:
    tests = sorted(
        code(f"{key} {operator} {' or '.join(sorted(map(_as_stored, listed(values))))}")
        for operator, keys in statement.get("Condition", {}).items()
        for key, values in keys.items()
    )
    for element in ("Resource", "NotResource"):
        if (resources := sorted(listed(statement.get(element, "*")))) != ["*"]:
            tests.append(code(f"{element} {' or '.join(resources)}"))
    return f"when {series(tests)}" if tests else ""


def _as_stored(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
