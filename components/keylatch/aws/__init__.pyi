from .kms.args import KmsGrantArgs as KmsGrantArgs
from .kms.args import KmsKeyArgs as KmsKeyArgs
from .kms.component import KmsKey as KmsKey
from .kms.component import RegionalKey as RegionalKey
from .kms.grants import KmsGrant as KmsGrant
from .mail.component import MailDomain as MailDomain
from .mail.component import MailFeedback as MailFeedback
from .mail.component import MailFeedbackArgs as MailFeedbackArgs
