import codecs

import pytest

from keylatch.core.errors import Refusal
from keylatch.stack.engine_yaml import MOST_BYTES, MOST_LEVELS, parse_yaml, read_yaml
from tests.support.stack_files import SCALARS


def read(text):
    return parse_yaml(text if isinstance(text, bytes) else text.encode(), "Pulumi.dev.yaml")


@pytest.mark.parametrize(("typed", "received"), SCALARS.items())
def test_an_unquoted_value_is_read_as_the_engine_reads_it(typed, received):
    value = read(f"key: {typed}").content["key"]
    assert (value, type(value)) == (received, type(received))


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 0, <<: [*a, *b]}"
    assert read(text).content["c"] == {"x": 0, "y": 1, "z": 2}


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + "a:\r\n  b: é\r\n".encode(),
        "a:\n  b: é\n".encode("utf-16"),
        "---\na: {b: é}  # note\n...\n".encode(),
        '{"a": {"b": "\\u00e9"}}',
    ],
)
def test_a_file_is_the_same_however_it_was_saved(saved):
    document = read(saved)
    assert (document.content, document.warnings) == ({"a": {"b": "é"}}, ())


@pytest.mark.parametrize("saved", ["", "# nothing yet\n", "---\n"])
def test_an_empty_file_is_an_empty_mapping(saved):
    assert read(saved).content == {}


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: Duplicate key 'a': it is also on line 1"),
        ("a:\n\tb: 1", "line 2: This is not valid YAML.*spaces, not tabs"),
        ("a: [1, 2\nb: 3", "line 2: This is not valid YAML.*from line 1"),
        ("a: 1\nb: é".encode("latin-1") + b"x\n", "line 2: This is not UTF-8"),
        ("a:\n  b:\u00a01\n  c: 2", "line 3: This is not valid YAML.*no-break space"),
        ("```yaml\na: 1\n```", "line 1: This is not valid YAML.*Markdown fence"),
        ("a: *nowhere", "line 1: This alias has no anchor"),
        ("a: &a [*a]", "line 1: This alias has no anchor"),
        ("a: !!python/name:os.getcwd ''", "line 1: A value that starts with ! is a YAML tag"),
        ("a: {{ name }}", "line 1: A key must be text"),
        ("a: .inf", "line 1: Pulumi cannot pass .inf on"),
        ("a: {<<: 1}", "line 1: `<<` takes a mapping"),
        ("- a", "line 1: The file must be a mapping"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(saved, message):
    with pytest.raises(Refusal, match=f"^Pulumi.dev.yaml, {message}"):
        read(saved)


def test_a_syntax_error_does_not_quote_the_line():
    with pytest.raises(Refusal) as refused:
        read('password: "hunter2\n')
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize(
    ("saved", "warning"),
    [
        ("a: 012345670123", "as octal"),
        ("a: 2027-06-30 23:20:50", "has no zone"),
        ("012: a", "reads the key 012 as 10"),
        ("a: 1\n---\nb: 2", "nothing after a second `---`"),
    ],
)
def test_what_the_engine_changes_without_a_trace_is_a_warning(saved, warning):
    assert warning in str(read(saved).warnings[-1])


def test_an_alias_bomb_is_refused_before_it_is_expanded():
    lines = ["a0: &a0 [x]", *(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 30))]
    with pytest.raises(Refusal, match="With its aliases written out, the file exceeds 2 MB"):
        read("\n".join(lines))


def test_nesting_is_read_up_to_the_limit():
    def nested(levels):
        return f"a: {'[' * levels}{']' * levels}"

    assert str(read(nested(MOST_LEVELS)).content["a"]).count("[") == MOST_LEVELS
    with pytest.raises(Refusal, match="nested more than 40 levels"):
        read(nested(MOST_LEVELS + 1))
    # Newer versions of libyaml refuse this themselves.
    with pytest.raises(Refusal, match=r"nested more than 40 levels|maximum nesting depth"):
        read(nested(100_000))


def test_nesting_through_aliases_counts():
    lines = ["a0: &a0 [x]", *(f"a{n}: &a{n} [*a{n - 1}]" for n in range(1, 60))]
    with pytest.raises(Refusal, match="nested more than 40 levels"):
        read("\n".join(lines))


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    path = tmp_path / "Pulumi.dev.yaml"
    path.write_bytes(b"#" * MOST_BYTES)
    assert read_yaml(path).content == {}
    path.write_bytes(b"#" * (MOST_BYTES + 1))
    with pytest.raises(Refusal, match="larger than 2 MB"):
        read_yaml(path)
