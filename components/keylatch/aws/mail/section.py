"""The `mailFeedback` section."""

import pulumi

from keylatch.aws.kms.section import KmsKeysSection
from keylatch.aws.mail.component import MailFeedback, MailFeedbackArgs
from keylatch.aws.mail.spec import MAIL_FEEDBACK, MailFeedbackSettings
from keylatch.core.resources import waiting_for
from keylatch.core.sdk_internals import value_of
from keylatch.stack.resolve import OwnEntry
from keylatch.stack.section import Section, Sections, entry_options, entry_tags


class MailFeedbackSection(Section):
    key = MAIL_FEEDBACK
    built: dict[str, MailFeedback]

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self._keys = sections.section(KmsKeysSection)
        self.built = {
            entry: self._create(entry, settings) for entry, settings in self.stack[MAIL_FEEDBACK].items()
        }
        # Any other key may be the one that mail is moving from, which must admit SES until it has moved.
        # This is not a dependency: with one, `destroy --target-dependents` of the mail would reach a key.
        if urns := [each.urn for feedback in self.built.values() for each in feedback.notifications]:
            self._keys.after_mail = waiting_for(value_of(pulumi.Output.all(*urns)))

    def outputs(self) -> object:
        return {
            entry: {"topicArn": feedback.topic_arn, "dnsRecords": feedback.dns_records}
            for entry, feedback in self.built.items()
        }

    def _create(self, entry: str, settings: MailFeedbackSettings) -> MailFeedback:
        key = settings.resolved_key(self.stack)
        args = MailFeedbackArgs.from_settings(
            settings,
            key=self._keys.key_for_mail(key.entry) if isinstance(key, OwnEntry) else str(key),
            tags=entry_tags(self.stack, settings.tags),
        )
        return MailFeedback(entry, args, entry_options(self.stack))
