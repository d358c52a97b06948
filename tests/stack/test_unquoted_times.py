from dataclasses import replace
from datetime import UTC, datetime

import pytest

from keylatch.core.findings import StackRefusal, dotted
from keylatch.stack.load import load_stack
from keylatch.stack.stack_file import read_config

GO_FORM = "2026-03-04 00:00:00 +0000 UTC"
PLACES = "azure-native:location: eastus2, aws:region: us-east-1"
GROUP = "containerGroups: {job: {containers: {main: {image: nginx, %s}}}}"


@pytest.fixture(params=["check", "the program"])
def load(request, tmp_path):
    def load(sections="", *, shared=""):
        (tmp_path / "Pulumi.yaml").write_text(f"name: p\nconfig: {{{shared}}}")
        (tmp_path / "Pulumi.dev.yaml").write_text(f"config: {{{PLACES}, {sections}}}")
        config = read_config(tmp_path, "dev")
        return load_stack(config if request.param == "check" else replace(config, unquoted_times=None)).stack

    return load


def only_mistake(load, *sections, **options):
    with pytest.raises(StackRefusal) as refused:
        load(*sections, **options)
    (mistake,) = refused.value.mistakes
    return dotted(mistake.path), mistake.message


@pytest.mark.parametrize(
    ("sections", "path"),
    [
        ("tags: {since: %s}", "tags.since"),
        ("tags: {%s: x}", f"tags.{GO_FORM}"),
        ("identities: {%s: {}}", f"identities.{GO_FORM}"),
        ("kmsKeys: {a: {description: %s}}", "description"),
        (GROUP % "env: {API_VERSION: %s}", "env.API_VERSION"),
        (GROUP % "command: [backfill, --from, %s]", "command[2]"),
    ],
)
def test_a_date_where_text_belongs_is_refused_until_it_is_quoted(load, sections, path):
    # The second is what `pulumi config set` saves in place of the first.
    for typed in ("2026-03-04", f"'{GO_FORM}'"):
        found, message = only_mistake(load, sections % typed)
        assert found.endswith(path)
        assert message.endswith('in quotes, like "2026-03-04".')
    assert "'2026-03-04'" in repr(load(sections % '"2026-03-04"'))


def test_a_time_that_ends_with_the_name_of_the_machine_s_zone_is_refused(load):
    assert only_mistake(load, "tags: {at: '2026-03-04 10:00:00 +0530 IST'}")[0] == "p:tags.at"


def test_a_date_in_the_project_s_file_is_refused_and_a_time_that_arrives_as_typed_is_not(load):
    _, message = only_mistake(load, shared="tags: {value: {since: 2026-03-04}}")
    assert "(Pulumi.yaml, line 2) into '2026-03-04T00:00:00Z'" in message
    assert load(shared="tags: {value: {at: 2026-03-04T10:00:00Z}}").tags == {"at": "2026-03-04T10:00:00Z"}


@pytest.mark.parametrize(
    ("where", "form", "deployed"),
    [("sections", "vaults: %s", GO_FORM), ("shared", "vaults: {value: %s}", "2026-03-04T00:00:00Z")],
)
def test_the_fix_for_a_revision_keeps_the_text_that_was_deployed(load, where, form, deployed):
    vaults = form % "{app: {keys: {data: {%s}}}}"
    _, message = only_mistake(load, **{where: vaults % "revision: 2026-03-04"})
    fix = message.split("`")[1]
    assert load(**{where: vaults % fix}).vaults["app"].keys["data"].revision == deployed


def test_a_date_where_a_time_belongs_needs_no_quotes(load):
    stack = load("vaults: {app: {keys: {data: {notBefore: 2026-03-04}}}}")
    assert stack.vaults["app"].keys["data"].not_before == datetime(2026, 3, 4, tzinfo=UTC)
