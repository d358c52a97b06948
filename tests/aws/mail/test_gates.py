import json

import pytest
from botocore.exceptions import EndpointConnectionError

from keylatch.aws.mail.rules import topic_policy
from keylatch.aws.mail.wire import MAIL_DOMAIN_PREFLIGHT, MAIL_GATE, MailDomainInputs, MailInputs
from keylatch.core.errors import Failure, Refusal
from keylatch.provider.values import Change
from tests.support.aws_calls import new_key
from tests.support.key_policies import ACCOUNT, policy
from tests.support.naive_kms import SES

LAG = 600


def mail(aws, domains, key=None):
    """Sets up all that stands ahead of the gate, and gives its inputs."""
    key = key or new_key(aws.client("kms"), Policy=json.dumps(policy(SES)))
    sns = aws.client("sns")
    topic = sns.create_topic(Name="bounces", Attributes={"KmsMasterKeyId": key})["TopicArn"]
    sns.set_topic_attributes(
        TopicArn=topic, AttributeName="Policy", AttributeValue=topic_policy(topic, domains)
    )
    for domain in domains:
        aws.client("ses").verify_domain_identity(Domain=domain)
    return MailInputs(
        topic_arn=topic, key_arn=key, key_is_external=True, domains=domains, notification_type="Bounce"
    )


def asked(aws):
    return [
        (one.resource, one.error) for one in aws.requests if one.operation == "SetIdentityNotificationTopic"
    ]


def test_the_gate_repeats_sess_own_check_until_the_policy_has_arrived(make_aws, handler_for, clock):
    def later(line):
        clock.now += 2 * LAG

    aws = make_aws(lags={"sns-policy": LAG})
    inputs = mail(aws, ["example.com", "example.org"])
    assert handler_for(aws, MAIL_GATE, on_wait=later).create(inputs).evidence == "proved"
    assert asked(aws) == [
        ("example.com", "InvalidParameterValue"),
        ("example.com", None),
        ("example.org", None),
    ]


def test_after_an_edit_it_is_the_new_domain_that_must_pass_several_times(aws, handler_for):
    before = mail(aws, ["example.com"])
    after = mail(aws, ["example.com", "example.org"], before.key_arn)
    handler_for(aws, MAIL_GATE, window=0.01).update(after, before, None)
    assert [domain for domain, _ in asked(aws)] == [*["example.org"] * 4, "example.com"]


def test_a_key_that_never_admits_ses_is_named_with_what_to_allow(aws, kms, handler_for):
    inputs = mail(aws, ["example.com"], new_key(kms))
    with pytest.raises(Failure, match=f"{inputs.key_arn} must be enabled.*ses.amazonaws.com"):
        handler_for(aws, MAIL_GATE, timeout=0).create(inputs)


def test_a_refresh_only_reads_and_finds_a_dropped_topic(aws, handler_for):
    inputs = mail(aws, ["example.com"])
    state = handler_for(aws, MAIL_GATE).create(inputs)
    as_previewer = handler_for(aws, MAIL_GATE, identity="previewer")
    assert as_previewer.drift(inputs, state) is None
    aws.client("ses").set_identity_notification_topic(Identity="example.com", NotificationType="Bounce")
    assert "no longer sends the feedback for example.com" in as_previewer.drift(inputs, state)


def test_an_existing_key_that_is_disabled_is_refused_at_preview(aws, kms, handler_for):
    key = new_key(kms)
    kms.disable_key(KeyId=key)
    with pytest.raises(Refusal, match="is Disabled, SYMMETRIC_DEFAULT and managed by CUSTOMER"):
        handler_for(aws, MAIL_GATE).preview(Change({}, {"keyIsExternal": True, "keyArn": key}), None)


def test_a_domain_that_ses_has_already_is_taken_only_when_asked(aws, handler_for):
    aws.client("ses").verify_domain_identity(Domain="example.com")
    preflight = handler_for(aws, MAIL_DOMAIN_PREFLIGHT)
    here = MailDomainInputs(domain="example.com", adopt=False, account=ACCOUNT, region="us-east-1")
    with pytest.raises(Refusal, match="Turn on `adopt`"):
        preflight.preview(Change({}, here.to_wire()), None)
    adopted = here.model_copy(update={"adopt": True})
    state = preflight.create(adopted)
    assert preflight.update(here, adopted, state) == state
    with pytest.raises(Refusal, match="Turn on `adopt`"):
        preflight.update(here, here.model_copy(update={"region": "us-west-2"}), state)


def test_a_host_that_fails_is_waited_for_only_where_ses_is_offered(aws, handler_for):
    error = EndpointConnectionError(endpoint_url=aws.endpoint)
    assert "Could not connect" in handler_for(aws, MAIL_DOMAIN_PREFLIGHT).interpret(error).seen
    with pytest.raises(Refusal, match="SES is not offered in xx-north-9"):
        handler_for(aws, MAIL_DOMAIN_PREFLIGHT, selectors={"region": "xx-north-9"}).interpret(error)
