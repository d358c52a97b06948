"""The section `mailFeedback`."""

from keylatch.aws.kms.component import KmsKey
from keylatch.aws.kms.section import KmsKeysSection
from keylatch.aws.mail.component import MailDomain, MailFeedback, MailFeedbackArgs
from keylatch.aws.mail.spec import MAIL_FEEDBACK, MailFeedbackSettings
from keylatch.stack.resolve import OwnEntry
from keylatch.stack.section import Section, Sections, entry_options, entry_tags


class MailFeedbackSection(Section):
    key = MAIL_FEEDBACK
    built: dict[str, MailFeedback]

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self.built = {entry: self._feedback(entry) for entry in self.stack[MAIL_FEEDBACK]}
        sections.section(KmsKeysSection).build_the_rest_after(self.built.values())

    def outputs(self) -> object:
        return {
            entry: {"topicArn": feedback.topic_arn, "dnsRecords": feedback.dns_records}
            for entry, feedback in self.built.items()
        }

    def _feedback(self, entry: str) -> MailFeedback:
        settings = self.stack[MAIL_FEEDBACK][entry]
        args = MailFeedbackArgs(
            domains=[MailDomain(**dict(domain)) for domain in settings.domains],
            key=self._key(settings),
            notifications=settings.notifications,
            original_headers=settings.original_headers,
            topic_name=settings.topic_name,
            renamed_from=settings.renamed_from,
            tags=entry_tags(self.stack, settings.tags),
        )
        return MailFeedback(entry, args, entry_options(self.stack))

    def _key(self, settings: MailFeedbackSettings) -> KmsKey | str:
        key = settings.resolved_key(self.stack)
        if isinstance(key, OwnEntry):
            return self.sections.section(KmsKeysSection).built[key.entry]
        return str(key)
