"""What the AWS components warn of in a preview, for `keylatch check`, which builds none.

These are not among `load_stack`'s warnings, because a preview would then show each twice.
"""

from collections.abc import Iterator
from datetime import UTC, datetime

from keylatch.aws.kms.plan import plan_key
from keylatch.aws.kms.spec import KMS_KEYS
from keylatch.aws.mail import rules as kms_mail
from keylatch.aws.mail.spec import keys_for_mail
from keylatch.core.errors import Refusal
from keylatch.core.findings import Finding, StackRefusal
from keylatch.stack.config import Config
from keylatch.stack.model import Stack


def component_warnings(stack: Stack, config: Config) -> Iterator[Finding]:
    """For a stack that has no mistakes."""
    for_mail = keys_for_mail(stack)
    for entry, key in stack[KMS_KEYS].items():
        path = (config.full_key("kmsKeys"), entry)
        plan = plan_key(key, datetime.now(UTC), has_grants=bool(key.grants))
        added = [kms_mail.KEY_STATEMENT] if entry in for_mail else []
        try:
            policy = key.stored_policy(config, plan, *added)
        except Refusal as refusal:
            raise StackRefusal([Finding(path, f"With the statement that admits SES: {refusal}")]) from None
        for warning in policy.warnings:
            yield Finding(path, warning)
        if entry in for_mail and key.valid_to:
            yield Finding(path, kms_mail.EXPIRING_KEY)
