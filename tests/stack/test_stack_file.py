import pytest

from keylatch.core.errors import Refusal
from keylatch.stack.load import load_stack
from keylatch.stack.stack_file import read_config


@pytest.fixture
def read(tmp_path):
    def read(stack_file, project="name: shop", *, at="Pulumi.dev.yaml", stack="dev"):
        (tmp_path / "Pulumi.yaml").write_text(project)
        (tmp_path / at).parent.mkdir(exist_ok=True)
        (tmp_path / at).write_text(stack_file)
        return read_config(tmp_path, stack)

    return read


def test_values_arrive_as_text_under_their_full_keys(read):
    config = read("config: {tags: {b: x, a: y}, shop:protect: true, aws:config:region: us-east-1, empty: }")
    assert config.values == {
        "shop:tags": '{"a":"y","b":"x"}',
        "shop:protect": "true",
        "aws:region": "us-east-1",
        "shop:empty": "",
    }


def test_encrypted_values_are_known_to_be_there_and_not_read(read):
    config = read("config: {token: {secure: AAAA}, db: {users: [{password: {secure: BBBB}}]}}")
    assert config.values == {"shop:token": None, "shop:db": None}
    assert config.secret_keys == {"shop:token", "shop:db"}


def test_a_stack_replaces_the_projects_default_whole(read):
    project = "name: shop\nconfig: {tags: {value: {a: x}}, aws:region: us-east-1, size: {default: 2}}"
    assert read("config: {tags: {b: y}}", project).values == {
        "shop:tags": '{"b":"y"}',
        "aws:region": "us-east-1",
        "shop:size": "2",
    }


def test_a_stack_is_found_in_its_folder_and_by_its_full_name(read):
    project = "name: shop\nstackConfigDir: stacks"
    config = read("config: {a: b}", project, at="stacks/Pulumi.dev.yaml", stack="acme/shop/dev")
    assert config.values == {"shop:a": "b"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"stack": "dve"}, "There is no Pulumi.dve.yaml in .*Use one of: dev"),
        ({"at": "Pulumi.dev.yml"}, "Pulumi ignores Pulumi.dev.yml. Rename it to Pulumi.dev.yaml"),
        ({"project": "runtime: python"}, "has no project name"),
        ({"project": "name: shop\nconfig: {size: {type: integer}}"}, "requires shop:size"),
        ({"stack_file": "config: [a]"}, "`config` in Pulumi.dev.yaml must be a mapping"),
        ({"stack_file": "config: {tags: {}, shop:tags: {}}"}, "sets shop:tags twice"),
        ({"stack_file": "config:\n  shop:token:hunter2:\n"}, "starts with 'shop' has more than one colon"),
    ],
)
def test_what_pulumi_would_not_run_is_refused(read, given, message):
    with pytest.raises(Refusal, match=message):
        read(**{"stack_file": ""} | given)


@pytest.mark.parametrize(
    ("stack_file", "fix"),
    [
        ("config:\nshop:vaults: {app: {}}", "Indent it under `config:`"),
        ("confg: {}", "Did you mean 'config'"),
    ],
)
def test_a_key_that_pulumi_would_ignore_is_a_mistake(read, stack_file, fix):
    with pytest.raises(Refusal, match=f"Pulumi ignores .*{fix}"):
        load_stack(read(stack_file))


def test_an_emptied_file_is_a_warning(read):
    assert "would delete whatever" in str(load_stack(read("")).warnings[0])


def test_what_an_imported_environment_may_set_is_only_a_warning(read, monkeypatch):
    monkeypatch.delenv("ARM_LOCATION", raising=False)
    config = read("environment: [azure]\nconfig: {vaults: {app: {secrets: {a: {fromConfig: token}}}}}")
    assert [warning.path for warning in load_stack(config).warnings] == [
        ("shop:vaults", "app", "secrets", "a", "fromConfig"),
        ("azure-native:location",),
    ]
