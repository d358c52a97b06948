"""SES bounces, complaints and deliveries for some domains, on one encrypted SNS topic.

It builds, in this order:
- the topic, encrypted with the key, and its policy;
- for each domain, a check that it is no one else's, its identity and its MAIL FROM domain;
- a gate until SES's own check of the topic passes;
- the notifications, one after the other.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pulumi
import pulumi_aws as aws

from keylatch.aws.base.component import AwsComponent, auto_nameable, check_lists
from keylatch.aws.kms.component import KmsKey
from keylatch.aws.kms.key_policy import AwsScope
from keylatch.aws.kms.rules import aws_tags
from keylatch.aws.kms.wire import MAIL_DOMAIN_PREFLIGHT, MAIL_GATE
from keylatch.aws.mail import rules as kms_mail
from keylatch.aws.mail.rules import NOTIFICATIONS, DnsRecord, Notification
from keylatch.core.arns import key_arn
from keylatch.core.errors import Refusal
from keylatch.core.resources import (
    Gate,
    PluginResource,
    refusing,
    unknown_if_skipped,
    unprotected,
    with_dependencies,
)


@dataclass(frozen=True, kw_only=True)
class MailDomain:
    name: str
    mail_from: str | Literal[False] | None = None
    """A subdomain, or its first label. By default `bounce`; an adopted domain keeps what it has."""
    adopt: bool = False
    """Takes on an identity that SES has already, and never deletes it."""


@dataclass(frozen=True, kw_only=True)
class MailFeedbackArgs:
    domains: Sequence[str | MailDomain]
    key: KmsKey | pulumi.Input[str]
    """A key made with `mail_feedback=True`, or the ARN of one whose owner admits SES."""
    notifications: Sequence[Notification] = NOTIFICATIONS
    original_headers: bool = True
    topic_name: str | None = None
    """By default the component's name and a suffix."""
    tags: Mapping[str, pulumi.Input[str]] = field(default_factory=dict)
    renamed_from: str | None = None
    """The name that it was first deployed under."""


class MailFeedback(AwsComponent):
    topic: aws.sns.Topic
    identities: Mapping[str, aws.ses.DomainIdentity]
    notifications: list[aws.ses.IdentityNotificationTopic]
    topic_arn: pulumi.Output[str]
    dns_records: pulumi.Output[list[DnsRecord]]
    """To be created wherever the domains' DNS is. SES sends no mail until it has seen them."""

    def __init__(self, name: str, args: MailFeedbackArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        self._subject = f"Mail feedback {name}"
        with refusing(self._subject):
            check_lists(args, "domains", "notifications")
            domains = [MailDomain(name=each) if isinstance(each, str) else each for each in args.domains]
            mail_from = kms_mail.mail_from_domains(domains)
            kinds = kms_mail.notification_types(args.notifications)
            topic_name = args.topic_name and kms_mail.topic_name(args.topic_name)
            if isinstance(args.key, KmsKey):
                kms_mail.check_key(args.key.args.spec, args.key.args.enabled)
        super().__init__("keylatch:aws:MailFeedback", name, opts, args.renamed_from)
        name = self.pulumi_resource_name

        key = self._key_arn(args.key)
        self.topic = aws.sns.Topic(
            auto_nameable(name),
            name=topic_name,
            kms_master_key_id=key,
            tags=pulumi.Output.from_input(dict(args.tags)).apply(self._tags),
            opts=self.delete_first_options() if topic_name else self.child_options(),
        )
        policy = aws.sns.TopicPolicy(
            name,
            arn=self.topic.arn,
            policy=unknown_if_skipped(self.topic, self.topic.arn).apply(
                lambda arn: kms_mail.topic_policy(arn, list(mail_from))
            ),
            opts=self.delete_first_options(),
        )
        self.identities = {
            domain: self._identity(domain, mail_from[domain], given.adopt)
            for domain, given in zip(mail_from, domains, strict=True)
        }
        watched = {
            "topic_arn": self.topic.arn,
            "key_arn": key,
            "key_is_external": not isinstance(args.key, KmsKey),
            "domains": list(mail_from),
            "notification_type": kinds[0],
        }
        gate = Gate(
            MAIL_GATE, f"{name}/publish", watched, self.plugin_options(policy, *self.identities.values())
        )

        # In a chain, because SES takes one such call a second.
        self.notifications = []
        for domain in mail_from:
            for kind in kinds:
                notification = aws.ses.IdentityNotificationTopic(
                    self.shared_name(f"{domain}/{kind.lower()}"),
                    identity=domain,
                    notification_type=kind,
                    topic_arn=self.topic.arn,
                    include_original_headers=args.original_headers,
                    opts=self.delete_first_options(gate, *self.notifications[-1:]),
                )
                self.notifications.append(notification)

        self.topic_arn = with_dependencies(self.topic.arn, gate)
        tokens = {domain: identity.verification_token for domain, identity in self.identities.items()}
        self.dns_records = pulumi.Output.all(self.home, tokens).apply(
            lambda both: kms_mail.dns_records(mail_from, both[1], both[0].region)
        )
        self.register_outputs({"topicArn": self.topic_arn, "dnsRecords": self.dns_records})

    def _key_arn(self, key: KmsKey | pulumi.Input[str]) -> pulumi.Output[str]:
        if not isinstance(key, KmsKey):
            return pulumi.Output.all(self.home, key).apply(lambda both: self._existing_key(*both))
        if key.args.valid_to:
            pulumi.log.warn(kms_mail.EXPIRING_KEY, self)
        # Checked apart from the ARN, which a new key's preview does not know.
        checked = pulumi.Output.all(self.home, key.home, key.policy).apply(
            lambda facts: self._own_key(*facts)
        )
        return pulumi.Output.all(key.arn, checked).apply(lambda both: str(both[0]))

    def _existing_key(self, home: AwsScope, arn: str) -> str:
        with refusing(self._subject):
            kms_mail.check_region(str(home.region), key_arn(arn).region)
        return arn

    def _own_key(self, home: AwsScope, key_home: AwsScope, policy: str) -> None:
        with refusing(self._subject):
            kms_mail.check_region(str(home.region), key_home.region)
            if not kms_mail.opens_key_to_ses(json.loads(policy)["Statement"]):
                raise Refusal("The key's policy does not admit SES. Make the key with mail_feedback=True.")

    def _tags(self, tags: Mapping[str, Any]) -> dict[str, str]:
        with refusing(self._subject):
            return aws_tags(tags)

    def _identity(self, domain: str, mail_from: str | None, adopt: bool) -> aws.ses.DomainIdentity:
        name = self.shared_name(domain)
        inputs = {"domain": domain, "adopt": adopt, "account": self.home.account, "region": self.home.region}
        ours = PluginResource(
            MAIL_DOMAIN_PREFLIGHT, f"{name}/preflight", inputs, unprotected(self.plugin_options())
        )
        kept = pulumi.ResourceOptions(retain_on_delete=adopt)
        identity = aws.ses.DomainIdentity(
            name, domain=domain, opts=self.delete_first_options(ours).merge(kept)
        )
        if mail_from:
            aws.ses.MailFrom(
                name, domain=identity.domain, mail_from_domain=mail_from, opts=self.delete_first_options()
            )
        return identity
