"""The section `kmsKeys`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pulumi

from keylatch.aws import KmsGrantArgs, KmsKey, KmsKeyArgs, MailFeedback
from keylatch.environment.context import Environment, Section
from keylatch.environment.options import entry_options, entry_tags
from keylatch.resources.base import waiting_for
from keylatch.rules.kms_keys import SYMMETRIC
from keylatch.settings.mail_feedback import keys_for_mail


class KmsKeysSection(Section):
    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        # A key has one policy, so it must know of its mail before it is built.
        self._for_mail = keys_for_mail(self.stack)
        self.keys = {
            entry: self._key(entry)
            for entry, settings in self.stack.kms_keys.items()
            if not self.stack.mail_feedback or entry in self._for_mail or settings.spec != SYMMETRIC
        }

    def build_the_rest_after(self, mail: Iterable[MailFeedback]) -> None:
        """Any of them may be the key that mail is moving from, which must admit SES until it has moved."""
        # With an edge in state, `destroy --target-dependents` of the mail would reach a key.
        urns = [each.urn for feedback in mail for each in feedback.notifications]
        moved = waiting_for(pulumi.Output.all(*urns).future())
        self.keys = {entry: self.keys.get(entry) or self._key(entry, moved) for entry in self.stack.kms_keys}

    def outputs(self) -> object:
        return {
            entry: {
                "arn": key.arn,
                "keyId": key.key_id,
                "aliases": key.aliases,
                "replicas": {region: replica.arn for region, replica in key.replicas.items()},
                "grants": {name: grant.id for name, grant in key.grants.items()},
            }
            for entry, key in self.keys.items()
        }

    def _key(self, entry: str, wait: pulumi.ResourceOptions | None = None) -> KmsKey:
        settings = self.stack.kms_keys[entry]
        as_typed = settings.model_dump(exclude={"policy_file"})
        worked_out: dict[str, Any] = {
            "tags": entry_tags(self.stack, settings.tags),
            "policy": settings.own_policy(Path.cwd()),
            "mail_feedback": entry in self._for_mail,
            "grants": {name: KmsGrantArgs(**dict(grant)) for name, grant in settings.grants.items()},
            "material": settings.material and self.environment.secret(settings.material.from_config),
        }
        opts = entry_options(self.stack)
        return KmsKey(entry, KmsKeyArgs(**as_typed | worked_out), opts.merge(wait))
