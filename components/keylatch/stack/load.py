"""From a stack's configuration to a Stack, or to one report of all its mistakes."""

import re
from dataclasses import dataclass, replace
from typing import Any

from keylatch.core import catalog, names
from keylatch.core.engine_formats import config_value
from keylatch.core.fields import SecretKey
from keylatch.core.findings import Finding, StackRefusal
from keylatch.core.spec import Entry, check_within, walk
from keylatch.core.validation import Report
from keylatch.core.value_types import file_keys
from keylatch.stack.config import Config
from keylatch.stack.engine_yaml import MOST_LEVELS
from keylatch.stack.model import Settings, Stack, StackContext, stack_model
from keylatch.stack.providers import check_providers
from keylatch.stack.unquoted_times import rewritten_times
from keylatch.stack.validation import take_out, validate

_SECTIONS = file_keys(stack_model())
_CLOUD_NAMESPACES = ("aws", "aws-native", "awsx", "azure", "azure-native", "azuread", "azurerm")
_CLASSIC_AZURE_SETTING = "azure:features"
_INVALID_CHARACTER = re.compile(r"[\x00\ud800-\udfff]")


@dataclass(frozen=True)
class Loaded:
    stack: Stack
    warnings: tuple[Finding, ...]


def load_stack(config: Config) -> Loaded:
    """Raises a StackRefusal. `keylatch check` and the program both call this, so they agree."""
    report = Report()
    sections = _sections(config, report) if config.has_sections else {}
    rewritten = list(rewritten_times(sections, config))
    report.mistakes += rewritten
    take_out((each.path for each in rewritten), sections, report)
    stack = validate(sections, report)
    root = StackContext(report, stack=stack, config=config)
    for check in catalog.load(*(feature.stack_check for feature in catalog.features())):
        check(root)
    secret_keys = set()
    for path, value in walk(stack, ()):
        at = root.to(path)
        check_within(value, at)
        if isinstance(value, Entry) and len(path) > 1:
            with at.checking():
                names.ENTRY.check(at.entry)
        if isinstance(value, Settings):
            with at.checking():
                value.check_in_stack(at)
        elif isinstance(value, SecretKey):
            secret_keys.add(config.full_key(value))
            _check_secret_key(value, at)
    if config.has_sections:
        _check_other_keys(root, secret_keys)
    check_providers(root)

    def in_full(finding: Finding) -> Finding:
        key, *rest = finding.path
        return replace(finding, path=(config.full_key(str(key)), *rest))

    if mistakes := [*config.file_mistakes, *map(in_full, report.mistakes)]:
        raise StackRefusal(mistakes)
    return Loaded(stack, (*config.file_warnings, *map(in_full, report.warnings)))


def _sections(config: Config, report: Report) -> dict[str, Any]:
    sections = {}
    for section in _SECTIONS:
        key = config.full_key(section)
        if named_secure := [each for each in config.plain_secure_keys if each.path[0] == key]:
            report.mistakes += named_secure
            report.set_aside.add((section,))
            continue
        if key in config.secret_keys:
            # Its values are not looked at: a message about one could show it.
            message = (
                "This holds an encrypted value, which Pulumi would hand over as plain text. Give the secret "
                "a key of its own with `pulumi config set --secret KEY`, and name it with `fromConfig: KEY`."
            )
            mistake: Finding | None = Finding((section,), message)
        elif text := config.values.get(key):
            sections[section] = config_value(text)
            mistake = _first_unreadable(section, sections[section])
        else:
            continue
        if mistake:
            sections.pop(section, None)
            report.mistakes.append(mistake)
            report.set_aside.add((section,))
    return sections


def _first_unreadable(section: str, content: object) -> Finding | None:
    """Finds input that no check could handle. A section set as JSON text bypasses the YAML limits."""
    for path, value in walk(content, (section,)):
        if len(path) > MOST_LEVELS:
            return Finding((section,), f"This is nested more than {MOST_LEVELS} levels deep. Remove some.")
        if any(isinstance(each, str) and _INVALID_CHARACTER.search(each) for each in (path[-1], value)):
            return Finding(path, "This contains a NUL character or half a surrogate pair. Remove it.")
    return None


def _check_secret_key(key: str, at: StackContext) -> None:
    config = at.config
    full_key = config.full_key(key)
    if full_key not in config.values:
        known = (each.removeprefix(f"{config.project}:") for each in config.secret_keys)
        meant = names.nearest(key, sorted(known)) if at.report.may_suggest() else None
        hint = f" Did you mean {meant!r}?" if meant else ""
        # Someone may have pasted the secret where its key belongs.
        looks_like_a_name = len(key) <= 60 and len(re.findall(r"\d", key)) <= 2
        subject, typed = (
            (f"The config key {key!r}", key) if looks_like_a_name else ("The config key named here", "KEY")
        )
        at.lacks(f"{subject} is not set.{hint} Set it with: pulumi config set --secret {typed}")
    elif full_key not in config.secret_keys:
        at.refuse(
            f"The config key {key!r} is not encrypted. Treat its value as leaked, "
            f"and set a new one with: pulumi config set --secret {key}"
        )


def _check_other_keys(root: StackContext, secret_keys: set[str]) -> None:
    """The user's own program may have keys too, so only what looks like a section is a mistake."""
    config = root.config
    for key in sorted(config.values.keys() - secret_keys):
        namespace, _, name = key.partition(":")
        if namespace != config.project:
            _check_foreign_key(namespace, name, root / key)
        elif name in _SECTIONS or key in config.secret_keys:
            continue
        elif names.nearest(name, _SECTIONS, 0.8) or name.partition(".")[0] in _SECTIONS:
            (root / key).refuse(f"There is no such section. {names.choices(name, _SECTIONS)}")
        elif isinstance(config_value(config.values[key] or ""), dict):
            (root / key).warn(
                f"This is not a section, so Keylatch ignores it. {names.choices(name, _SECTIONS)}"
            )


def _check_foreign_key(namespace: str, name: str, at: StackContext) -> None:
    config = at.config
    section = names.nearest(name.partition(".")[0], _SECTIONS, 0.8)
    if section is None or at.entry in (_CLASSIC_AZURE_SETTING, "pulumi:tags"):
        return
    fix = f"This project is {config.project!r}. Write {config.full_key(section)}."
    if name == section and names.nearest(namespace, [config.project, "platform", "keylatch"], 0.8):
        at.refuse(fix)
    elif names.nearest(namespace, _CLOUD_NAMESPACES, 0.8):
        at.refuse(f"The provider has no such setting, and Keylatch builds nothing from it. {fix}")
    elif name == section:
        # Another library may own that namespace.
        at.warn(f"Keylatch builds nothing from this. {fix}")
