"""AWS components."""

from keylatch.aws.kms_grant import KmsGrant
from keylatch.aws.kms_key import KmsKey, RegionalKey
from keylatch.aws.kms_key_args import KmsGrantArgs, KmsKeyArgs
from keylatch.aws.mail_feedback import MailDomain, MailFeedback, MailFeedbackArgs
from keylatch.resources.review import current_review

__all__ = [
    "KmsGrant",
    "KmsGrantArgs",
    "KmsKey",
    "KmsKeyArgs",
    "MailDomain",
    "MailFeedback",
    "MailFeedbackArgs",
    "RegionalKey",
]

# A program that has removed its last component still imports this package, and must still be judged.
current_review()
