import itertools
import json

import pulumi
import pulumi_aws as aws
import pytest

from keylatch.aws import KmsKey, KmsKeyArgs, MailDomain, MailFeedback, MailFeedbackArgs
from keylatch.testing import deploy
from tests.support.edits import declared
from tests.support.key_policies import ACCOUNT

SES = "ses.amazonaws.com"


def feedback(domains, **entry):
    return deploy(
        {
            "aws:region": "eu-west-1",
            "platform:kmsKeys": {"mail": {}, "other": {}},
            "platform:mailFeedback": {"bounces": {"key": "mail", "domains": domains} | entry},
        }
    )


@pytest.fixture(scope="module")
def stack():
    return feedback(["Example.com.", {"name": "example.org", "mailFrom": False}])


def test_ses_is_admitted_to_the_topic_for_these_domains_and_to_that_key_alone(stack):
    topic = stack.resource(kind="Topic")
    topic.assert_inputs(kmsMasterKeyId=stack.resource("mail", "Key").outputs["arn"])
    stack.assert_can(SES, "kms:GenerateDataKey", "mail")
    stack.assert_can(SES, "decrypt", "mail")
    stack.assert_cannot(SES, "decrypt", "other")
    (publish,) = json.loads(stack.resource(kind="TopicPolicy").inputs["policy"])["Statement"]
    assert (publish["Principal"], publish["Resource"]) == ({"Service": SES}, topic.outputs["arn"])
    assert publish["Condition"]["StringEquals"] == {
        "AWS:SourceAccount": ACCOUNT,
        "AWS:SourceArn": [
            f"arn:aws:ses:eu-west-1:{ACCOUNT}:identity/example.{end}" for end in ("com", "org")
        ],
    }


def test_notifications_come_one_by_one_after_the_gate(stack):
    gate, notifications = stack.resource(kind="MailGate"), stack.resources("IdentityNotificationTopic")
    gate.assert_waits_for(
        stack.resource("mail/policy"), stack.resource(kind="TopicPolicy"), *stack.resources("DomainIdentity")
    )
    assert [(each.inputs["identity"], each.inputs["notificationType"]) for each in notifications] == list(
        itertools.product(("example.com", "example.org"), ("Bounce", "Complaint", "Delivery"))
    )
    for earlier, later in itertools.pairwise([gate, *notifications]):
        later.assert_waits_for(earlier)
        later.assert_inputs(includeOriginalHeaders=True)


def test_the_records_to_create_are_outputs(stack):
    com, org = (stack.resource(f"example.{end}", "DomainIdentity").outputs for end in ("com", "org"))
    assert [
        tuple(map(each.get, ("name", "type", "value")))
        for each in stack.outputs["mailFeedback"]["bounces"]["dnsRecords"]
    ] == [
        ("_amazonses.example.com", "TXT", com["verificationToken"]),
        ("bounce.example.com", "MX", "10 feedback-smtp.eu-west-1.amazonses.com"),
        ("bounce.example.com", "TXT", "v=spf1 include:amazonses.com ~all"),
        ("_amazonses.example.org", "TXT", org["verificationToken"]),
    ]


def test_an_adopted_domain_outlives_the_stack_and_keeps_its_mail_from():
    stack = feedback([{"name": "example.com", "adopt": True}], notifications=["complaint"])
    assert stack.resource(kind="DomainIdentity").retain_on_delete
    assert stack.resources("MailFrom") == []
    stack.resource(kind="IdentityNotificationTopic").assert_inputs(notificationType="Complaint")


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        (lambda: KmsKey("mail"), "does not admit SES"),
        (lambda: KmsKey("mail", KmsKeyArgs(spec="HMAC_256")), "enabled, symmetric key"),
        (lambda: "alias/aws/sns", "not a valid KMS key ARN"),
        (lambda: aws.kms.Key("raw"), "must be a Keylatch `KmsKey` or a key's ARN, not a Key"),
        (
            lambda: KmsKey(
                "mail",
                KmsKeyArgs(mail_feedback=True),
                pulumi.ResourceOptions(provider=aws.Provider("west", region="us-west-2")),
            ),
            "The key is in us-west-2",
        ),
    ],
)
def test_a_key_that_ses_could_not_use_is_refused_at_preview(key, cause):
    with pytest.raises(pulumi.RunError, match=cause):
        deploy(
            lambda: MailFeedback("bounces", MailFeedbackArgs(domains=["example.com"], key=key())),
            preview=True,
        )


def test_a_key_that_mail_may_be_leaving_comes_after_the_mail_and_is_not_its_dependent(stack):
    order, other = stack.resources(), stack.resource("other", "Key")
    assert order.index(other) > order.index(stack.resources("IdentityNotificationTopic")[-1])
    other.assert_does_not_wait_for(stack.component("bounces"))


def test_one_domain_outside_a_list_is_not_read_letter_by_letter():
    with pytest.raises(pulumi.RunError, match="domains: This must be a list"):
        deploy(lambda: MailFeedback("bounces", domains="example.com", key=KmsKey("mail")))


def test_python_declares_what_the_file_does():
    def program():
        domains = ["Example.com.", MailDomain(name="example.org", mail_from=False)]
        MailFeedback("bounces", domains=domains, key=KmsKey("mail", mail_feedback=True))
        KmsKey("other")

    in_file = feedback(["Example.com.", {"name": "example.org", "mailFrom": False}])
    assert declared(deploy(program, config={"aws:region": "eu-west-1"})) == declared(in_file)
