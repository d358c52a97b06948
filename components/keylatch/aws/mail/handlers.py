"""Waits until SES can publish to the encrypted topic.

SES checks that when a topic is set, and has no other way to ask. The provider sets it once and
fails if a policy has not arrived, so this gate makes that same call until it passes.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

from botocore.exceptions import ClientError, EndpointConnectionError

from keylatch.aws.client import errors
from keylatch.aws.client.worker import AwsWorker
from keylatch.aws.kms.access import SES
from keylatch.aws.kms.rules import SYMMETRIC
from keylatch.aws.mail.wire import MailDomainInputs, MailInputs
from keylatch.core.errors import Refusal
from keylatch.core.wire import GateState, State
from keylatch.provider.handler import GateHandler, Handler, Observation
from keylatch.provider.values import Change, is_known
from keylatch.provider.waiting import NotYet, Ready


class MailDomainPreflight(AwsWorker, Handler[MailDomainInputs, State]):
    def preview(self, change: Change, state: State | None) -> Mapping[str, Any]:
        if (state is None or change.touches("account", "region")) and is_known(dict(change.after)):
            self.create(MailDomainInputs.model_validate(change.after))
        return {}

    def create(self, inputs: MailDomainInputs) -> State:
        if not inputs.adopt and self.attempt("SES to answer", lambda: self.has_mail_identity(inputs.domain)):
            raise Refusal(
                f"SES has the identity {inputs.domain} already, and this stack did not make it. Turn on "
                "`adopt` for the domain to manage its feedback from here; a destroy then leaves it."
            )
        return State()

    def update(self, inputs: MailDomainInputs, old_inputs: MailDomainInputs, state: State) -> State:
        moved = (inputs.account, inputs.region) != (old_inputs.account, old_inputs.region)
        return self.create(inputs) if moved else state

    def interpret(self, error: Exception) -> NotYet:
        # Only once the host has failed: botocore's list may be older than a region's SES.
        if isinstance(error, EndpointConnectionError) and not self.aws.lists("ses"):
            raise Refusal(f"SES is not offered in {self.aws.region}. Deploy the mail to another region.")
        return super().interpret(error)


class MailGate(AwsWorker, GateHandler[MailInputs]):
    def goal(self, inputs: MailInputs) -> str:
        return "SES to publish to the encrypted topic"

    def preview(self, change: Change, state: GateState | None) -> Mapping[str, Any]:
        if change.new("key_is_external") and is_known(key_arn := change.new("key_arn")):
            self.attempt("KMS to answer", lambda: self._check_key(key_arn))
        return {}

    def update(self, inputs: MailInputs, old_inputs: MailInputs, state: GateState) -> GateState:
        # The old policy admits the old domains, so only a new one shows that the new policy has arrived.
        new_first = sorted(inputs.domains, key=lambda domain: domain in old_inputs.domains)
        return self.create(inputs.model_copy(update={"domains": new_first}))

    def observe(self, inputs: MailInputs) -> Observation:
        # SES takes one such call a second, so only one domain is asked repeatedly.
        seen = super().observe(inputs)
        for domain in inputs.domains[1:]:
            self.until(self.goal(inputs), partial(self._set_topic, inputs, domain))
        return seen

    def probe(self, inputs: MailInputs) -> Ready[Observation] | NotYet:
        return self._set_topic(inputs, inputs.domains[0])

    def drift(self, inputs: MailInputs, state: GateState) -> str | None:
        """Reads only. SES drops the topic from an identity once it has failed to publish there."""
        for domain in inputs.domains:
            found = self.aws.ses().get_identity_notification_attributes(Identities=[domain])
            attributes = found["NotificationAttributes"].get(domain)
            if not attributes or attributes.get(f"{inputs.notification_type}Topic") != inputs.topic_arn:
                return f"SES no longer sends the feedback for {domain} to the topic"
        return None

    def _set_topic(self, inputs: MailInputs, domain: str) -> Ready[Observation] | NotYet:
        try:
            self.aws.ses().set_identity_notification_topic(
                Identity=domain, NotificationType=inputs.notification_type, SnsTopic=inputs.topic_arn
            )
        except ClientError as error:
            if errors.code(error) != "InvalidParameterValue":
                raise
            return NotYet(
                f"for {domain}, {errors.described(error)}",
                f"{inputs.key_arn} must be enabled, and its policy must allow the service {SES} "
                "kms:GenerateDataKey* and kms:Decrypt.",
            )
        return Ready(Observation("proved", f"SES's own check passed for {', '.join(inputs.domains)}"))

    def _check_key(self, key_arn: str) -> None:
        try:
            key = self.describe_key(key_arn)
        except ClientError as error:
            if not errors.is_denied(error):
                raise
            self.operation.warn(f"{key_arn} was not checked, because the caller lacks kms:DescribeKey on it.")
            return
        facts = (key["KeyState"], key["KeySpec"], key["KeyManager"]) if key else None
        if facts != ("Enabled", SYMMETRIC, "CUSTOMER"):
            found = "{}, {} and managed by {}".format(*facts) if facts else "not there"
            raise Refusal(f"{key_arn} is {found}. SES needs an enabled, symmetric, customer managed key.")
