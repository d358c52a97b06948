"""Asks IAM how it spells roles and users: a path and a letter case cannot be checked offline."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from botocore.exceptions import BotoCoreError, ClientError

from keylatch.aws.client import errors
from keylatch.aws.client.session import AwsSession
from keylatch.aws.client.wire import AwsSelectors
from keylatch.core.arns import Arn
from keylatch.core.errors import Failure, Refusal


@dataclass
class Findings:
    confirmed: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """A sentence for each principal that could not be looked up."""


def look_up(session: AwsSession, principals: Iterable[str]) -> Findings:
    """Refuses an ARN that IAM spells otherwise: KMS would reject it, or store IAM's spelling."""
    findings, misspelt = Findings(), []
    for principal in principals:
        arn = Arn.parse(principal)
        if arn.account != session.caller.account:
            findings.unchecked.append(_unchecked(principal, "it is in another account"))
            continue
        try:
            actual = _spelling(session, arn)
        except ClientError as error:
            if errors.code(error) == "NoSuchEntity":
                findings.missing.append(principal)
            elif errors.is_denied(error):
                findings.unchecked.append(
                    _unchecked(principal, f"the caller lacks iam:{error.operation_name}")
                )
            else:
                raise
            continue
        if actual == principal:
            findings.confirmed.append(principal)
        else:
            misspelt.append(
                f"{principal} is {actual} in IAM. Write that: KMS takes no other path or letter case."
            )
    if misspelt:
        raise Refusal("\n".join(misspelt))
    return findings


def look_up_as_caller(principals: Iterable[str], region: str | None) -> list[str]:
    """For the command line: signs in from the environment, and returns what could not be checked."""
    try:
        findings = look_up(AwsSession(AwsSelectors(region=region)), principals)
    except (BotoCoreError, ClientError) as error:
        raise Failure(f"IAM could not be asked. {errors.described(error)}.") from None
    if findings.missing:
        raise Refusal(
            f"IAM has no {', '.join(findings.missing)}, so KMS would reject the policy. Create it first."
        )
    return findings.unchecked


def _spelling(session: AwsSession, arn: Arn) -> str:
    # Names are unique in an account whatever their path and case, and IAM finds them that way.
    if arn.kind == "role":
        return session.iam().get_role(RoleName=arn.name)["Role"]["Arn"]
    return session.iam().get_user(UserName=arn.name)["User"]["Arn"]


def _unchecked(principal: str, why: str) -> str:
    return f"The path and letter case of {principal} were not checked, because {why}."
