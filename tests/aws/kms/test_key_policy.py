import json

import pytest

from keylatch.aws.kms.access import KeyAccess
from keylatch.aws.kms.key_policy import AwsScope, PolicyRefusal, normalise, read_policy
from keylatch.aws.kms.key_policy.document import difference
from keylatch.aws.kms.key_policy.lockout import locks_out, missing_rights
from keylatch.core.errors import Refusal
from tests.support.key_policies import ACCOUNT, APP, OWNER, ROOT, SES, SSO, policy, statement, without_version

HOME = AwsScope.in_region("us-east-1", ACCOUNT)
FOR_SES = statement(Principal=SES, Action=["kms:GenerateDataKey*", "kms:Decrypt"])
IN_ACCOUNT = {"StringEquals": {"kms:CallerAccount": ACCOUNT}}
VARIABLE = {"StringEquals": {"kms:EncryptionContext:user": "${aws:username}"}}


def stored(typed, home=HOME, **options):
    return normalise(
        read_policy(typed if isinstance(typed, str | bytes) else json.dumps(typed)), home, **options
    )


def when(operator, key, value):
    return policy(statement(Condition={operator: {key: value}}))


REWRITTEN = {
    "a role twice": (policy(statement([APP, SSO, APP])), policy(statement([APP, SSO]))),
    "an account beside its root": (policy(statement([ACCOUNT, ROOT, APP])), policy(statement([ROOT, APP]))),
    "a boolean": (
        when("Bool", "kms:GrantIsForAWSResource", True),
        when("Bool", "kms:GrantIsForAWSResource", "true"),
    ),
    "numbers": (
        when("NumericEquals", "kms:Days", [7, 2**53 + 1]),
        when("NumericEquals", "kms:Days", ["7", "9007199254740993"]),
    ),
    "a repeated condition value": (when("Bool", "a:b", [True, "true"]), when("Bool", "a:b", "true")),
    "no Version": (without_version(policy(FOR_SES)), policy(FOR_SES)),
    "a lone statement": (policy() | {"Statement": OWNER}, policy()),
    "an empty Condition": (policy(statement(Condition={})), policy(statement())),
    "a null Condition": (policy(statement(Condition=None)), policy(statement())),
    "an empty operator": (policy(statement(Condition={"Bool": {}})), policy(statement())),
    "lists of one": (
        policy(statement([APP], Action=["kms:Decrypt"], Resource=["*", "*"])),
        policy(statement()),
    ),
    "an action in two cases": (policy(statement(Action=["kms:Decrypt", "kms:decrypt"])), policy(statement())),
    "a statement twice": (
        policy(statement([APP, SSO]), statement([SSO, APP])),
        policy(statement([APP, SSO])),
    ),
    "an empty Sid and Id": (policy(statement(Sid="")) | {"Id": ""}, policy(statement())),
    "a repeated Sid": (
        policy(statement(Sid="Use"), statement(SSO, Sid="Use"), statement(ROOT, Sid="Use2")),
        policy(statement(Sid="Use"), statement(SSO, Sid="Use3"), statement(ROOT, Sid="Use2")),
    ),
    "a Version that YAML read as a date": (policy() | {"Version": "2012-10-17 00:00:00 +0000 UTC"}, policy()),
    "the AWS CLI's wrapper": (
        {"Policy": json.dumps(policy(statement())), "PolicyName": "default"},
        policy(statement()),
    ),
    "the AWS CLI's --query Policy": (json.dumps(json.dumps(policy())), policy()),
    "the AWS CLI's --output text": (json.dumps(policy()) + "\tdefault\n", policy()),
    "placeholders": (policy(statement("arn:{{partition}}:iam::{{ account }}:role/app")), policy(statement())),
}


@pytest.mark.parametrize(("typed", "expected"), REWRITTEN.values(), ids=REWRITTEN)
def test_what_kms_would_rewrite_is_sent_as_it_would_be_stored(typed, expected):
    assert stored(typed).document == expected


KEPT = {
    "a role's path": policy(statement(SSO)),
    "everyone in the account": policy(statement("*", Condition=IN_ACCOUNT)),
    "a bare star": policy(statement(Principal="*", Condition=IN_ACCOUNT)),
    "a regional service": policy(statement(Principal={"Service": "logs.us-east-1.amazonaws.com"})),
    "letter case": policy(
        statement(Action="KMS:decrypt", Condition={"Bool": {"AWS:SecureTransport": "True"}})
    ),
    "a variable": policy(statement(Condition=VARIABLE)),
    "the old Version": policy(statement(Condition=VARIABLE)) | {"Version": "2008-10-17"},
    "Latin-1": policy(statement(Sid="Clé d'accès")) | {"Id": "key-default-1"},
    "a Deny to all but some": policy(
        statement(Effect="Deny", Principal=..., NotPrincipal={"AWS": [ROOT, APP]})
    ),
}


@pytest.mark.parametrize("document", KEPT.values(), ids=KEPT)
def test_what_kms_keeps_is_not_touched(document):
    result = stored(document)
    assert (result.document, result.changes) == (document, ())


TWO_AWS_KEYS = json.dumps(policy(statement(Principal={"AWS": APP, "again": SSO}))).replace("again", "AWS")
REFUSED = {
    "a unique id": (
        policy(statement("AIDAEXAMPLEEXAMPLE123")),
        "Statement 2.*AIDAEXAMPLEEXAMPLE123.*unique id",
    ),
    "a session's unique id": (policy(statement("AROAEXAMPLEEXAMPLE123:ci")), "unique id"),
    "an sts near-ARN": (policy(statement(f"arn:aws:sts::{ACCOUNT}/deployer")), "deployer' is an sts ARN"),
    "an sts root": (policy(statement(f"arn:aws:sts::{ACCOUNT}:root")), "sts ARN"),
    "a session": (
        policy(statement(f"arn:aws:sts::{ACCOUNT}:assumed-role/deploy/run-17")),
        "assumed-role.*session",
    ),
    "a session under iam": (policy(statement(f"arn:aws:iam::{ACCOUNT}:assumed-role/a/b")), "session"),
    "a group": (policy(statement(f"arn:aws:iam::{ACCOUNT}:group/ops")), "group"),
    "a partial wildcard": (policy(statement(f"arn:aws:iam::{ACCOUNT}:role/app-*")), "aws:PrincipalArn"),
    "another partition": (
        policy(statement(APP.replace(":aws:", ":aws-us-gov:"))),
        "never crosses partitions",
    ),
    "a service of another partition": (
        policy(statement(Principal={"Service": "logs.us-gov-west-1.amazonaws.com"})),
        "partition aws-us-gov, and the key is in aws",
    ),
    "space around an ARN": (policy(statement(f"{APP} ")), "white space"),
    "a line break after an ARN": (policy(statement(f"{APP}\n")), "white space"),
    "case twins": (policy(statement(APP), statement(APP.replace("app", "App"))), "only in letter case"),
    "an account as a number": (policy(statement(int(ACCOUNT))), "111122223333 where text belongs.*quotes"),
    "an account that lost its zero": (when("StringEquals", "aws:SourceAccount", 12345678901), "12 digits"),
    "two AWS keys": (TWO_AWS_KEYS, "Statement 2: Principal has 'AWS' twice"),
    "an empty condition list": (when("StringEquals", "kms:ViaService", []), "kms:ViaService is empty"),
    "a null condition value": (when("StringEquals", "kms:ViaService", None), "kms:ViaService is empty"),
    "an unknown operator": (when("StringEqual", "a:b", "c"), "Did you mean StringEquals"),
    "one condition key twice": (
        policy(statement(Condition={"Bool": {"a:b": "true", "A:B": "false"}})),
        "one key",
    ),
    "an unquoted time": (
        when("DateLessThan", "aws:CurrentTime", "2027-06-30 00:00:00 +0000 UTC"),
        "Quote it",
    ),
    "no principals": (policy(statement([])), "Principal is empty"),
    "no actions": (policy(statement(Action=[])), "Action is empty"),
    "a bare action": (policy(statement(Action="Decrypt")), "'Decrypt' is not a valid action"),
    "nested lists": (policy(statement([[APP]])), "a list where text belongs"),
    "no Resource": (policy(statement(Resource=...)), "Resource is missing"),
    "a key as Resource": (policy(statement(Resource="arn:aws:kms:us-east-1:1:key/x")), 'Write "\\*"'),
    "a lower-case Effect": (policy(statement(Effect="allow")), "Effect is 'allow'"),
    "an unknown element": (policy(statement(Sid="Use", Comment="x")), r"Statement 2 \('Use'\).*'Comment'"),
    "a null statement": (policy(None), "Statement 2.*null"),
    "no statements": (policy(owner=False), "no Statement"),
    "open to everyone": (policy(statement("*")), '"\\*".*every AWS account'),
    "open behind an empty Condition": (policy(statement("*", Condition={"Bool": {}})), "every AWS account"),
    "open to all but one": (policy(statement(Principal=..., NotPrincipal={"AWS": APP})), "every AWS account"),
    "everyone beside someone": (policy(statement(["*", APP], Condition=IN_ACCOUNT)), "beside named"),
    "a variable with no Version": (
        without_version(policy(statement(Condition=VARIABLE))),
        "no Version.*aws:username",
    ),
    "a curly quote": (policy(statement(Sid="Ops\u2019 key")), "U\\+2019"),
    "an unknown placeholder": (policy(statement("{{acount}}")), "not a placeholder"),
    "only a service": (policy(FOR_SES, owner=False), "PutKeyPolicy"),
    "only another account": (policy(statement("444455556666", Action="kms:*"), owner=False), "PutKeyPolicy"),
    "a Deny to everyone": (policy(statement("*", Effect="Deny", Action="kms:Put*")), "PutKeyPolicy"),
    "only through a service": (
        policy(OWNER | {"Condition": {"StringEquals": {"kms:ViaService": "s3.amazonaws.com"}}}, owner=False),
        "PutKeyPolicy",
    ),
    "too large": (policy(statement([f"{APP}{n}" for n in range(900)])), "KMS takes 32,768"),
    "too large once escaped": (when("StringEquals", "a:b", "<" * 6000), "KMS takes 32,768"),
    "not JSON": ('{"Version": "2012-10-17",\n "Statement": [}', "line 2, column 16"),
    "NaN": ('{"Statement": NaN}', "NaN"),
    "an empty file": (b"\xef\xbb\xbf\r\n", "empty"),
    "a list": ("[]", "a list, and must be an object"),
    "a huge file": (b" " * 2_000_000, "larger than 1 MB"),
    "deep nesting": ("[" * 100_000, "nested"),
    "thousands of statements": (policy(*[{}] * 5000), "5,001 statements"),
    "a legacy code page": (
        json.dumps(policy(statement(Sid="Clé")), ensure_ascii=False).encode("cp1252"),
        "UTF-8",
    ),
}


@pytest.mark.parametrize(("typed", "cause"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_work_is_refused_with_its_cause(typed, cause):
    with pytest.raises(Refusal, match=cause):
        stored(typed)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_file_is_read_as_windows_saves_it(encoding):
    document = policy(statement(Sid="Clé"))
    text = json.dumps(document, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    assert stored(text.encode(encoding)).document == document


def test_a_number_keeps_the_digits_that_were_typed():
    typed = json.dumps(when("NumericEquals", "a:b", "N")).replace('"N"', "7.10")
    assert stored(typed).document == when("NumericEquals", "a:b", "7.10")


def test_all_mistakes_are_reported_together():
    with pytest.raises(PolicyRefusal) as refusal:
        stored(policy(statement("nobody"), statement(Resource=...)))
    assert [problem.partition(":")[0] for problem in refusal.value.problems] == ["Statement 2", "Statement 3"]


def test_an_account_takes_the_partition_of_the_other_principals():
    root = ROOT.replace(":aws:", ":aws-us-gov:")
    result = stored(
        policy(statement(root, Action="kms:*"), statement("444455556666"), owner=False), AwsScope()
    )
    assert result.statements[1]["Principal"] == {"AWS": "arn:aws-us-gov:iam::444455556666:root"}


def test_an_account_takes_the_partition_of_a_regional_service():
    logs = statement(Principal={"Service": "logs.us-gov-west-1.amazonaws.com"})
    result = stored(policy(statement(ACCOUNT, Action="kms:*"), logs, owner=False), AwsScope())
    assert result.statements[0]["Principal"] == {"AWS": f"arn:aws-us-gov:iam::{ACCOUNT}:root"}


def test_a_condition_on_an_arn_of_another_partition_is_kept_with_a_warning():
    result = stored(when("ArnLike", "aws:SourceArn", "arn:aws-cn:s3:::logs"))
    assert result.document == when("ArnLike", "aws:SourceArn", "arn:aws-cn:s3:::logs")
    assert "matches no ARN" in result.warnings[0]


def test_the_lockout_check_can_be_bypassed():
    assert stored(policy(FOR_SES, owner=False), bypass_lockout=True).statements == [FOR_SES]


@pytest.mark.parametrize(
    ("caller", "shut_out"),
    [
        (f"arn:aws:sts::{ACCOUNT}:assumed-role/AWSReservedSSO_Ops_01234567/ada", False),
        (f"arn:aws:sts::{ACCOUNT}:assumed-role/app/ada", True),
        (f"arn:aws:iam::{ACCOUNT}:user/ada", True),
    ],
)
def test_a_caller_is_matched_to_its_role_whatever_the_path(caller, shut_out):
    assert locks_out([statement(SSO, Action="kms:*"), statement(APP)], caller) is shut_out
    assert not locks_out([OWNER], caller)


def test_a_difference_ignores_order_and_names_what_changed():
    sent = json.dumps(policy(statement([APP, SSO])))
    assert difference(sent, json.dumps(policy(statement([SSO, APP])), indent=2)) is None
    orphaned = json.dumps(policy(statement([SSO, "AROAEXAMPLEEXAMPLE123"])))
    assert (
        difference(sent, orphaned) == f"lacks Principal AWS {APP} and has Principal AWS AROAEXAMPLEEXAMPLE123"
    )


def test_administrators_manage_and_users_use():
    statements = KeyAccess(administrators=[SSO], users=[APP], account_access="manage").stored(HOME).statements
    asked = [
        "kms:Decrypt",
        "kms:PutKeyPolicy",
        "kms:ImportKeyMaterial",
        "kms:ReplicateKey",
        "kms:TagResource",
    ]
    assert (
        missing_rights(statements, SSO, asked) == missing_rights(statements, ROOT, asked) == ["kms:Decrypt"]
    )
    assert missing_rights(statements[1:], APP, asked) == asked[1:]


def test_users_of_a_signing_key_get_no_encryption():
    result = KeyAccess(users=[APP]).stored(HOME, "ECC_NIST_P256", "SIGN_VERIFY")
    assert [part["Action"] for part in result.statements] == [
        "kms:*",
        ["kms:Sign", "kms:Verify", "kms:GetPublicKey", "kms:DescribeKey"],
    ]


def test_a_policy_must_leave_the_deployer_what_this_key_needs():
    narrow = policy(
        statement(SSO, Action=["kms:Put*", "kms:Get*", "kms:List*", "kms:Describe*"]), owner=False
    )
    assert "kms:TagResource" in KeyAccess(policy=narrow).stored(HOME).warnings[0]
    with pytest.raises(Refusal, match="takes kms:ImportKeyMaterial, which nobody"):
        KeyAccess(policy=narrow).stored(HOME, needs=["ImportKeyMaterial"])


def test_intent_added_to_a_file_does_not_hide_its_repeated_keys():
    with pytest.raises(Refusal, match="'Statement' twice"):
        KeyAccess(policy=f'{{"Statement": [], "Statement": {json.dumps(OWNER)}}}', users=[APP]).stored(HOME)


def test_a_principal_that_cannot_be_encoded_is_refused_like_any_other():
    with pytest.raises(PolicyRefusal, match=r"Principal is '\\ud800'"):
        normalise(policy(statement(Principal="\ud800")))
