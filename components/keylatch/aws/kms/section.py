"""The section `kmsKeys`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pulumi

from keylatch.aws.kms.args import KmsGrantArgs, KmsKeyArgs
from keylatch.aws.kms.component import KmsKey
from keylatch.aws.kms.rules import SYMMETRIC
from keylatch.aws.kms.spec import KMS_KEYS
from keylatch.aws.mail.component import MailFeedback
from keylatch.aws.mail.spec import MAIL_FEEDBACK, keys_for_mail
from keylatch.core.resources import waiting_for
from keylatch.stack.section import Section, Sections, entry_options, entry_tags


class KmsKeysSection(Section):
    key = KMS_KEYS
    built: dict[str, KmsKey]

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        # A key has one policy, so it must know of its mail before it is built.
        self._for_mail = keys_for_mail(self.stack)
        self.built = {
            entry: self._key(entry)
            for entry, settings in self.stack[KMS_KEYS].items()
            if not self.stack[MAIL_FEEDBACK] or entry in self._for_mail or settings.spec != SYMMETRIC
        }

    def build_the_rest_after(self, mail: Iterable[MailFeedback]) -> None:
        """Any of them may be the key that mail is moving from, which must admit SES until it has moved."""
        # With an edge in state, `destroy --target-dependents` of the mail would reach a key.
        urns = [each.urn for feedback in mail for each in feedback.notifications]
        moved = waiting_for(pulumi.Output.all(*urns).future())
        self.built = {
            entry: self.built.get(entry) or self._key(entry, moved) for entry in self.stack[KMS_KEYS]
        }

    def outputs(self) -> object:
        return {
            entry: {
                "arn": key.arn,
                "keyId": key.key_id,
                "aliases": key.aliases,
                "replicas": {region: replica.arn for region, replica in key.replicas.items()},
                "grants": {name: grant.id for name, grant in key.grants.items()},
            }
            for entry, key in self.built.items()
        }

    def _key(self, entry: str, wait: pulumi.ResourceOptions | None = None) -> KmsKey:
        settings = self.stack[KMS_KEYS][entry]
        as_typed = settings.model_dump(exclude={"policy_file"})
        worked_out: dict[str, Any] = {
            "tags": entry_tags(self.stack, settings.tags),
            "policy": settings.own_policy(Path.cwd()),
            "mail_feedback": entry in self._for_mail,
            "grants": {name: KmsGrantArgs(**dict(grant)) for name, grant in settings.grants.items()},
            "material": settings.material and self.sections.secret(settings.material.from_config),
        }
        opts = entry_options(self.stack)
        return KmsKey(entry, KmsKeyArgs(**as_typed | worked_out), opts.merge(wait))
