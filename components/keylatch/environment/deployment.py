"""The whole program: check the stack's configuration, build its sections, export their outputs."""

from pathlib import Path

import pulumi

from keylatch.core import sdk_internals
from keylatch.core.per_stack import stack_defaults
from keylatch.core.resources import refusing
from keylatch.core.review import current_review
from keylatch.core.spec import Entry, walk
from keylatch.environment.environment import Environment
from keylatch.stack.config import Config
from keylatch.stack.load import load_stack
from keylatch.stack.section import Sections


def deploy() -> Environment:
    """Builds the current stack. A program's own resources can then use the result's components."""
    values, secret_keys = sdk_internals.whole_config()
    config = Config(project=pulumi.get_project(), folder=Path.cwd(), values=values, secret_keys=secret_keys)
    with refusing():
        loaded = load_stack(config)
    for warning in loaded.warnings:
        pulumi.warn(str(warning))

    for _, value in walk(loaded.stack, ()):
        if isinstance(value, dict) and all(isinstance(held, Entry) for held in value.values()):
            current_review().history.names.expect(value)
    stack_defaults().tags, stack_defaults().protect = loaded.stack.tags, loaded.stack.protect
    sections = Sections(loaded.stack)
    with current_review().building_the_file(), refusing():
        sections.build()
    for section in sections.built.values():
        if outputs := section.outputs():
            pulumi.export(section.key.key, outputs)
    return Environment(sections)
