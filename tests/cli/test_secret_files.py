import base64
import json
import re
import textwrap

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from keylatch.cli.secrets.files import MOST_FILE_BYTES, format_of, read_secrets
from keylatch.core.errors import Refusal

PEM = "-----BEGIN KEY-----\nTUlJRXZR==\n-----END KEY-----\n"
LINE = "QUJD" * 16
VALUES = {"db-password": "p#ß w=rd", "pin": "007", "version": "1.10", "flag": "true", "key": PEM, "none": ""}
FILES = {
    "env": f"# Copied from staging\n\nexport DB_PASSWORD='p#ß w=rd'\nPIN = 007  # door\nVERSION=1.10\n"
    f'FLAG=true\nKEY="{PEM}"\nNONE=\n',
    "yaml": "---\n# Copied from staging\ndb-password: p#ß w=rd\npin: 007  # door\nversion: 1.10\nflag: true\n"
    "key: |\n  -----BEGIN KEY-----\n  TUlJRXZR==\n  -----END KEY-----\nnone: ''\n",
    "json": '{\n\t"DB_PASSWORD": "p#ß w=rd", "pin": "007", "version": 1.10, "flag": true,\n'
    f'\t"key": {json.dumps(PEM)}, "none": ""\n}}\n',
}


def read(saved, file_format):
    saved = saved.encode() if isinstance(saved, str) else saved
    return {entry.name: entry.value for entry in read_secrets(saved, file_format)}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("file_format", FILES)
def test_values_are_the_text_that_was_typed_however_the_file_was_saved(file_format, encoding, line_end):
    assert read(FILES[file_format].replace("\n", line_end).encode(encoding), file_format) == VALUES


@pytest.mark.parametrize(
    ("file_format", "text", "values"),
    [
        ("env", "A='${B}'\nB=pa$$word\nC=a#b", {"a": "${B}", "b": "pa$$word", "c": "a#b"}),
        ("env", f'A={LINE}\nB=""\nC="=x"\nD=1\nE_F=', {"a": LINE, "b": "", "c": "=x", "d": "1", "e-f": ""}),
        ("env", f"A={LINE}\nB=x;\nC=1", {"a": LINE, "b": "x;", "c": "1"}),
        ("yaml", "a: '\u201cx\u201d'\nb: two\n  words", {"a": "\u201cx\u201d", "b": "two words"}),
        ("env", "A=1\nA=1", {"a": "1"}),
        ("env", "A='x\\y'\nB=x\\\\y\nC=\"x\\\\\\\\y\"", {"a": r"x\y", "b": r"x\\y", "c": r"x\\y"}),
        ("env", "Db__Url=x\nspring.user=y", {"Db--Url": "x", "spring-user": "y"}),
        ("yaml", "a: &x no\nb: *x\nc: !!str 2030-01-01\n---\n", {"a": "no", "b": "no", "c": "2030-01-01"}),
        ("yaml", "{a: 'null', 80: 0x1F}", {"a": "null", "80": "0x1F"}),
        ("json", '{"a": 12345678901234567890.10}', {"a": "12345678901234567890.10"}),
    ],
)
def test_forms_with_one_reading_are_read(file_format, text, values):
    assert read(text, file_format) == values


@pytest.mark.parametrize(
    ("file_format", "saved", "said"),
    [
        ("env", "A=1\n\n\nhunter2", "line 4: This is not NAME=VALUE"),
        ("env", 'A="hunter2', "line 1: This is not NAME=VALUE"),
        ("env", "A=-----BEGIN\nhunter2+/==\n-----END KEY-----", "line 2: This may be the rest of a value"),
        ("env", "hunter2+/=x", "line 1: The secret's name is not valid"),
        ("env", r"A='hunter2\\x'", "line 1: Some programs drop a backslash"),
        ("env", "A=hunter2${HOST}", "line 1: Some programs expand"),
        ("env", "A=\u201chunter2\u201d", "line 1: These quotes would become part"),
        ("env", "A_B=hunter2\na-b=other", "line 2: This names the same secret as line 1"),
        ("env", "A=1\nB=hunter2ß".encode("cp1252"), "Line 2 is not UTF-8"),
        ("env", "A=hunter2" + "ß" * 12800, "line 1: The value is larger than the 25 KB"),
        ("env", "A=1\r\nB=hunter2" + " " * 900_000 + "x", "line 2: It has more than 500 blanks"),
        ("env", "# hunter2", "contains 0 secrets"),
        ("env", "".join(f"A{n}=hunter2\n" for n in range(60_000)), "contains more than 1000 secrets"),
        ("env", "A=hunter2\n" + "#" * MOST_FILE_BYTES, "larger than 1 MB"),
        ("env", f"A={LINE}\nhunter2==", "line 2: This may be the rest of a value"),
        ("env", f"A={LINE}\n\n  HUNTER2=\nB=1", "line 3: This may be the rest of a value"),
        ("env", "A=\nhunter2AbC=", "line 2: This may be the rest of a value"),
        ("env", f"A=Name=x;Key={LINE}\nhunter2=;Suffix=core", "line 2: This may be the rest of a value"),
        ("env", "A=Server=db;\nPassword=hunter2", "line 2: This may be the rest of a value"),
        ("env", "A=abc\\\nDEF=hunter2", "line 2: This may be the rest of a value"),
        ("env", "a=abc\n  hunter2=x", "line 2: This may be the rest of a value"),
        ("env", f"URL=https://x.test/{LINE}?a=1&si\ng=hunter2", "line 2: This may be the rest of a value"),
        ("yaml", "a: \u201chunter2\u201d", "line 1: These quotes would become part"),
        ("yaml", "a: \u201ehunter2 #1\u201c", "line 1: These quotes would become part"),
        ("yaml", "a: -----BEGIN KEY-----\n  hunter2\n  -----END KEY-----", "line 1: YAML would join"),
        ("yaml", "a: '-----BEGIN KEY-----\r\n  hunter2\r\n  -----END KEY-----'", "line 1: YAML would join"),
        ("yaml", f"a: >\n  {LINE}\n  hunter2==", "line 1: YAML would join"),
        ("json", '{"a": "1", "b=hunter2": ""}', "key number 2: The secret's name is not valid"),
        ("yaml", "```yaml\na: hunter2\n```", "line 1: This is not valid YAML. Remove the Markdown fence"),
        ("yaml", "a:\u00a0hunter2\nb: 1", "A no-break space"),
        ("yaml", "a: 1\nb: *hunter2", "line 2: This is not valid YAML"),
        ("yaml", "a: !hunter2 x", "line 1: YAML drops a first word"),
        ("yaml", "a: &hunter2 x", "line 1: YAML drops a first word"),
        ("yaml", "a: #hunter2", "line 1: There is no value"),
        ("yaml", "a:\n  b: hunter2", "line 1: The value is a list or a mapping"),
        ("yaml", "a: hunter2\na: other", "line 2: This names the same secret as line 1"),
        ("yaml", "a:hunter2", "one mapping"),
        ("yaml", "a: hunter2\n---\nb: 2", "one mapping"),
        ("yaml", 'a: "hunter2\\UFFFFFFFF"', "a bad escape"),
        ("json", '{"a": "hunter2",\n}', "This is not JSON"),
        ("json", '{"a": "hunter2", "a": "x"}', "key 'a': This names the same secret"),
        ("json", '{"a": null, "b": ["hunter2"]}', "key 'b': The value is a list"),
        ("json", '{"a": "hunter2\\u0000"}', "The value is binary"),
        ("json", '{"a": "hunter2\\ud800"}', "The value is binary"),
        ("json", "[" * 100_000, "one object"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_mistake_is_named_without_showing_the_value(file_format, saved, said):
    with pytest.raises(Refusal) as refusal:
        read(saved, file_format)
    assert said in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_a_value_of_exactly_the_limit_is_taken():
    assert len(read("A=" + "x" * 25600, "env")["a"]) == 25600


def test_the_format_follows_from_the_name():
    names = [".env", "config/.env.production", "prod.env", ".env.txt", "a.YML", ".env.json"]
    assert [*map(format_of, names)] == ["env", "env", "env", "env", "yaml", "json"]
    with pytest.raises(Refusal, match="--format"):
        format_of("secrets.txt")


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"))
PIECES = st.sampled_from(
    [*"\"'#=:&*!|>{}[],\\\n\r\t -?%$\0\x85", "a", "hunter2", "---", "\\u", "<<: ", "a: "]
)


@settings(deadline=None, derandomize=True)
@given(st.dictionaries(st.from_regex(r"[a-z][a-z0-9-]{0,9}", fullmatch=True), TEXT, min_size=1, max_size=4))
def test_what_a_library_wrote_is_read_back(values):
    assert read(json.dumps(values, ensure_ascii=False), "json") == values
    assert read(yaml.safe_dump(values), "yaml") == values


@settings(deadline=None, derandomize=True, max_examples=300)
@given(
    st.sampled_from(["", "a=", "a: ", '{"a": ']), st.lists(PIECES).map("".join).map(str.encode) | st.binary()
)
def test_any_bytes_are_read_or_refused_in_our_own_words(start, rest):
    for file_format in FILES:
        # Only JSON's keys are shown: in the other two, a stray line of a value can pass for a key.
        said = re.sub(r"key ['\"].*['\"]", "", _refusal(start.encode() + rest, file_format))
        assert "hunter2" not in said


@settings(deadline=None, derandomize=True, max_examples=300)
@given(
    st.binary(min_size=60, max_size=200),
    st.sampled_from([base64.b64encode, base64.urlsafe_b64encode, base64.b32encode]),
    st.integers(32, 76),
    st.sampled_from([("env", "KEY=", "\n"), ("env", "key=", "\r\n "), ("yaml", "key: ", "\n  ")]),
)
def test_wrapped_base64_is_never_cut_joined_or_shown(secret, encode, width, form):
    file_format, start, line_end = form
    lines = textwrap.wrap(encode(secret).decode(), width, break_on_hyphens=False)
    said = _refusal((start + line_end.join(lines)).encode(), file_format)
    assert said.startswith("The file has mistakes")
    assert not any(line.strip("=") in said for line in lines if len(line.strip("=")) > 5)


def _refusal(saved, file_format):
    try:
        read(saved, file_format)
    except Refusal as refusal:
        return str(refusal)
    return ""
