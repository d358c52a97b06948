"""SES feedback on encrypted SNS topics."""

from keylatch.core.catalog import Feature

FEATURE = Feature(
    section="keylatch.aws.mail.spec:MAIL_FEEDBACK",
    builder="keylatch.aws.mail.section:MailFeedbackSection",
    wire="keylatch.aws.mail.wire",
    handlers={
        "keylatch:aws:MailDomainPreflight": "keylatch.aws.mail.handlers:MailDomainPreflight",
        "keylatch:aws:MailGate": "keylatch.aws.mail.handlers:MailGate",
    },
    mocks="keylatch.aws.mail.mocks",
    facts="keylatch.aws.mail.facts:FACTS",
)
