"""The normaliser, judged by the sandbox's KMS and by the stand-in's copy of the provider's comparison."""

import json

from hypothesis import HealthCheck, given, settings

from keylatch.aws.kms.key_policy import AwsScope, normalise
from keylatch.aws.kms.key_policy.document import difference
from keylatch_sandbox.cloud import Existing, Surroundings
from keylatch_sandbox.standins.aws.equivalence import as_sent, equivalent
from tests.support.aws_calls import new_key
from tests.support.key_policies import ACCOUNT, APP, SSO
from tests.support.messy_policies import messy_policies


def test_kms_returns_every_normalised_policy_as_it_was_sent(make_aws):
    aws = make_aws(surroundings=Surroundings(existing=(Existing(APP), Existing(SSO))))
    kms = aws.client("kms")
    key = new_key(kms)
    raw_hangs = []

    def read_back(text):
        kms.put_key_policy(KeyId=key, Policy=as_sent(text))
        return kms.get_key_policy(KeyId=key)["Policy"]

    @settings(
        derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=HealthCheck
    )
    @given(messy_policies)
    def round_trip(document):
        sent = normalise(document, AwsScope.in_region("us-east-1", ACCOUNT)).text
        stored = read_back(sent)
        assert equivalent(sent, stored)
        assert difference(sent, stored) is None
        raw_hangs.append(not equivalent(raw := json.dumps(document), read_back(raw)))

    round_trip()
    assert any(raw_hangs)
