import pytest

from keylatch.aws.kms.handlers.exclusive_grants import ownership_of
from tests.support.key_policies import ACCOUNT, APP, ROOT

BY_HAND = {"GrantId": "1", "GranteePrincipal": APP, "IssuingAccount": ROOT, "Operations": ["Decrypt"]}
SESSION = f"arn:aws:sts::{ACCOUNT}:assumed-role"
DECLARED = "orders/grants/app-1a2b3c4"


def context(**pairs):
    return {"Constraints": {"EncryptionContextSubset": pairs}}


@pytest.mark.parametrize(
    ("looks", "expected"),
    [
        ({}, "foreign"),
        ({"GranteePrincipal": "arn:aws-us-gov:iam::444455556666:root"}, "foreign"),
        (context(department="IT"), "foreign"),
        ({"Name": DECLARED}, "foreign"),
        ({"Name": DECLARED, "GrantId": "declared"}, "own"),
        ({"Name": "named-by-a-pattern", "GrantId": "declared"}, "own"),
        ({"Name": "former-name/grants/decrypt-role/app-5d6e7f8"}, "own"),
        ({"GranteePrincipal": "rds.us-east-1.amazonaws.com"}, "service"),
        ({"GranteePrincipal": "AWS Internal"}, "service"),
        ({"GranteeServicePrincipal": "logs.amazonaws.com"}, "service"),
        ({"GranteePrincipal": f"{SESSION}/aws:ec2-infrastructure/i-5d476fab"}, "service"),
        ({"GranteePrincipal": f"{ACCOUNT}:aws:ec2-infrastructure:i-5d476fab"}, "service"),
        ({"GranteePrincipal": f"arn:aws:iam::{ACCOUNT}:role/aws-service-role/a.amazonaws.com/A"}, "service"),
        ({"GranteePrincipal": f"{SESSION}/app/function"}, "doubtful"),
        ({"GranteePrincipal": "AROAEXAMPLEEXAMPLE123"}, "doubtful"),
        ({"RetiringPrincipal": ROOT}, "doubtful"),
        ({"RetiringServicePrincipal": "sagemaker.amazonaws.com"}, "doubtful"),
        ({"Operations": ["Decrypt", "RetireGrant"]}, "doubtful"),
        ({"IssuingAccount": "medical-imaging.us-east-1.amazonaws.com"}, "doubtful"),
        ({"Constraints": {"SourceArn": "arn:aws:s3:::orders"}}, "doubtful"),
        ({"Constraints": {"EncryptionContextEquals": {"aws:ebs:id": "vol-5cccfb4e"}}}, "doubtful"),
        (context(SecretARN=f"arn:aws:secretsmanager:us-east-1:{ACCOUNT}:secret:db"), "doubtful"),
    ],
)
def test_a_grant_is_foreign_only_if_nothing_suggests_the_stack_or_a_service(looks, expected):
    assert ownership_of(BY_HAND | looks, {"declared"}, {DECLARED}) == expected
