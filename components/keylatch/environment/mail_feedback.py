"""The section `mailFeedback`."""

from keylatch.aws import KmsKey, MailDomain, MailFeedback, MailFeedbackArgs
from keylatch.environment.context import Environment, Section
from keylatch.environment.kms_keys import KmsKeysSection
from keylatch.environment.options import entry_options, entry_tags
from keylatch.settings.mail_feedback import MailFeedbackSettings
from keylatch.settings.resolve import OwnEntry


class MailFeedbackSection(Section):
    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        self.feedback = {entry: self._feedback(entry) for entry in self.stack.mail_feedback}
        environment.section(KmsKeysSection).build_the_rest_after(self.feedback.values())

    def outputs(self) -> object:
        return {
            entry: {"topicArn": feedback.topic_arn, "dnsRecords": feedback.dns_records}
            for entry, feedback in self.feedback.items()
        }

    def _feedback(self, entry: str) -> MailFeedback:
        settings = self.stack.mail_feedback[entry]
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
            return self.environment.section(KmsKeysSection).keys[key.entry]
        return str(key)
