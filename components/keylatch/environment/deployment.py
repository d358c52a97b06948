"""The whole program: check the stack's configuration, build its sections, export their outputs."""

from importlib import import_module
from pathlib import Path

import pulumi
from pulumi.runtime import config as engine_config
from pydantic.alias_generators import to_camel, to_pascal

from keylatch.environment.context import Environment, Section
from keylatch.environment.garbage import collecting_less
from keylatch.resources.base import refusing
from keylatch.resources.review import current_review
from keylatch.settings.base import Entry, walk
from keylatch.settings.config import Config
from keylatch.settings.load import load_stack
from keylatch.settings.stack import Stack

# These only shape what other sections build. A resource group is built if a section asks for it.
_BUILD_NOTHING = {"tags", "protect", "deployers", "resource_group"}


def deploy() -> Environment:
    """Builds the current stack. A program's own resources can then use the result's components."""
    with refusing():
        loaded = load_stack(_current_config())
    for warning in loaded.warnings:
        pulumi.warn(str(warning))

    for _, value in walk(loaded.stack, ()):
        if isinstance(value, dict) and all(isinstance(held, Entry) for held in value.values()):
            current_review().history.names.expect(value)
    environment = Environment(loaded.stack)
    with current_review().building_the_file(), refusing(), collecting_less():
        for field in Stack.model_fields:
            if field not in _BUILD_NOTHING and getattr(loaded.stack, field):
                environment.section(_section_class(field))
        environment.finish()
    for section in environment.built.values():
        if outputs := section.outputs():
            pulumi.export(to_camel(type(section).__module__.rpartition(".")[2]), outputs)
    return environment


def _section_class(field: str) -> type[Section]:
    kind: type[Section] = getattr(
        import_module(f"keylatch.environment.{field}"), f"{to_pascal(field)}Section"
    )
    return kind


def _current_config() -> Config:
    """`pulumi.Config` cannot list its keys, which a misspelt one is found among."""
    values = {**engine_config.get_config_env(), **engine_config.CONFIG.get()}
    secret_keys = set(engine_config.get_config_secret_keys_env())
    secret_keys |= set(filter(engine_config.is_config_secret, values))
    return Config(project=pulumi.get_project(), folder=Path.cwd(), values=values, secret_keys=secret_keys)
