"""KMS key policies: read, and put into the form that KMS stores.

The AWS provider polls a key until its policy reads back as it was sent. Where KMS rewrites the
policy, that never happens. So a policy is either sent in its stored form, or refused.
"""

from keylatch.aws.base.scope import AwsScope
from keylatch.aws.kms.key_policy.document import PolicyRefusal, StoredPolicy
from keylatch.aws.kms.key_policy.normaliser import normalise
from keylatch.aws.kms.key_policy.reading import MAX_FILE_BYTES, read_policy

__all__ = ["MAX_FILE_BYTES", "AwsScope", "PolicyRefusal", "StoredPolicy", "normalise", "read_policy"]
