"""The properties of mail feedback's resources in the plugin."""

from typing import Literal

from keylatch.core.wire import GateState, Properties, ResourceType, State


class MailDomainInputs(Properties):
    domain: str
    adopt: bool
    account: str
    region: str


class MailInputs(Properties):
    topic_arn: str
    key_arn: str
    key_is_external: bool
    domains: list[str]
    notification_type: Literal["Bounce", "Complaint", "Delivery"]


MAIL_DOMAIN_PREFLIGHT = ResourceType("keylatch:aws:MailDomainPreflight", MailDomainInputs, State)
MAIL_GATE = ResourceType("keylatch:aws:MailGate", MailInputs, GateState)
