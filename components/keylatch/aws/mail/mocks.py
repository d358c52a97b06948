"""SES identities, and the SNS topics that take their feedback."""

import base64

from keylatch.aws.base.mocks import account, arn, auto_name, region
from keylatch.core.mocks.call import Call, Values


def _topic(call: Call) -> Values:
    topic = arn(call, "sns", auto_name(call))
    return {
        "id": topic,
        "arn": topic,
        "name": auto_name(call),
        "owner": account(call),
        "region": region(call),
    }


def _identity(call: Call) -> Values:
    domain = call.inputs["domain"]
    return {
        "id": domain,
        "arn": arn(call, "ses", f"identity/{domain}"),
        "verificationToken": base64.b64encode(bytes.fromhex(call.hex(64))).decode(),
        "region": region(call),
    }


RESOURCES = {
    "aws:sns/topic:Topic": _topic,
    "aws:sns/topicPolicy:TopicPolicy": lambda call: {"id": call.inputs["arn"], "owner": account(call)},
    "aws:ses/domainIdentity:DomainIdentity": _identity,
    "aws:ses/mailFrom:MailFrom": lambda call: {"id": call.inputs["domain"]},
    "aws:ses/identityNotificationTopic:IdentityNotificationTopic": lambda call: {
        "id": f"{call.inputs['identity']}|{call.inputs['notificationType']}"
    },
}
