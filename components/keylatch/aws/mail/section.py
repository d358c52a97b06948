"""The `mailFeedback` section."""

import pulumi

from keylatch.aws.kms.section import KmsKeysSection
from keylatch.aws.mail.component import MailFeedback, MailFeedbackArgs
from keylatch.aws.mail.spec import MAIL_FEEDBACK, MailFeedbackSettings
from keylatch.core.resources import waiting_for
from keylatch.core.sdk_internals import value_of
from keylatch.stack.resolve import OwnEntry
from keylatch.stack.section import EntriesSection, Sections


class MailFeedbackSection(EntriesSection[MailFeedbackSettings, MailFeedback]):
    key = MAIL_FEEDBACK

    def __init__(self, sections: Sections) -> None:
        self._keys = sections.section(KmsKeysSection)
        super().__init__(sections)
        # Any other key may be the one that mail is moving from, which must admit SES until it has moved.
        # This is not a dependency: with one, `destroy --target-dependents` of the mail would reach a key.
        if urns := [each.urn for feedback in self.built.values() for each in feedback.notifications]:
            self._keys.after_mail = waiting_for(value_of(pulumi.Output.all(*urns)))

    def outputs_of(self, feedback: MailFeedback) -> object:
        return {"topicArn": feedback.topic_arn, "dnsRecords": feedback.dns_records}

    def create(self, entry: str, settings: MailFeedbackSettings) -> MailFeedback:
        key = settings.resolved_key(self.stack)
        args = MailFeedbackArgs.from_settings(
            settings,
            key=self._keys.key_for_mail(key.entry) if isinstance(key, OwnEntry) else str(key),
        )
        return MailFeedback(entry, args)
