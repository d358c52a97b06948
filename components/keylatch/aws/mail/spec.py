"""The `mailFeedback` section."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from keylatch.aws.kms.spec import KMS_KEYS, KmsKeySettings, aws_home, check_aws_tags
from keylatch.aws.mail import rules as kms_mail
from keylatch.aws.mail.rules import NOTIFICATIONS, Notification
from keylatch.core.arns import Arn, key_arn
from keylatch.core.fields import Ref
from keylatch.core.spec import Entry, Tags
from keylatch.stack.model import Settings, Stack, StackContext, entries
from keylatch.stack.resolve import OwnEntry, resolve_aws


class MailDomainSettings(Settings):
    """A domain that sends mail. Its name alone will do."""

    shorthand = "name"

    name: Annotated[str, AfterValidator(kms_mail.domain_name)]
    """Such as example.com."""
    mail_from: str | Literal[False] | None = None
    """A subdomain, its first label, or false for none. Default: `bounce`, unless it is adopted."""
    adopt: bool = False
    """Takes on an identity that SES has already, and never deletes it."""


class MailFeedbackSettings(Entry, Settings):
    """SES bounces, complaints and deliveries for some domains, on one encrypted SNS topic."""

    cloud = "aws"

    domains: tuple[MailDomainSettings, ...]
    """Each gets an identity and a MAIL FROM domain."""
    key: Ref
    """An entry of `kmsKeys`, or the ARN of a key whose owner admits SES."""
    notifications: tuple[Notification, ...] = NOTIFICATIONS
    """What SES reports. Default: all three."""
    original_headers: bool = True
    """Whether a notification includes the mail's headers."""
    topic_name: Annotated[str, AfterValidator(kms_mail.topic_name)] | None = None
    """Default: the entry's name and a random suffix."""
    tags: Tags = {}
    """Added to the stack's tags, on the topic."""

    def fixed_name(self, entry: str) -> str | None:
        return self.topic_name

    def resolved_key(self, stack: Stack) -> OwnEntry[KmsKeySettings] | Arn:
        return resolve_aws(self.key, stack[KMS_KEYS], "kmsKeys")

    def check_in_stack(self, at: StackContext) -> None:
        check_aws_tags(self.tags, at)
        with (at / "notifications").checking():
            kms_mail.notification_types(self.notifications)
        with (at / "domains").checking():
            kms_mail.mail_from_domains(self.domains)
        ours = {domain.name for domain in self.domains}
        for entry, other in at.stack[MAIL_FEEDBACK].items():
            for name in sorted(ours & {domain.name for domain in other.domains}) if entry < at.entry else ():
                (at / "domains").refuse(
                    f"{name} is in {entry!r} too, and SES has one topic for it. Keep one."
                )
        with (at / "key").checking():
            key, key_region = self.resolved_key(at.stack), None
            if isinstance(key, Arn):
                key_region = key_arn(str(key)).region
            else:
                kms_mail.check_key(key.settings.spec, key.settings.enabled)
            if region := aws_home(at.config).region:
                kms_mail.check_region(region, key_region)


def keys_for_mail(stack: Stack) -> set[str]:
    """The entries of `kmsKeys` that encrypt a topic."""
    named = (mail.resolved_key(stack) for mail in stack[MAIL_FEEDBACK].values())
    return {key.entry for key in named if isinstance(key, OwnEntry)}


MAIL_FEEDBACK = entries(
    "mail_feedback", MailFeedbackSettings, "SES feedback on SNS topics that such keys encrypt."
)
