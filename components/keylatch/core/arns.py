"""AWS's partitions and regions, and ARNs."""

import re
from typing import NamedTuple

from keylatch.core.errors import Refusal

COMMERCIAL = "aws"


class Partition(NamedTuple):
    region_prefix: str
    mail_domain: str | None = None
    """Where SES's feedback hosts and SPF record are. None where it has no SES, or they are not known."""
    own_key_specs: tuple[str, ...] = ()
    """The KMS key specs that no other partition has."""


PARTITIONS = {
    "aws-us-gov": Partition("us-gov-", mail_domain="amazonses.com"),
    "aws-cn": Partition("cn-", own_key_specs=("SM2",)),
    "aws-iso": Partition("us-iso-"),
    "aws-iso-b": Partition("us-isob-"),
    "aws-iso-e": Partition("eu-isoe-"),
    "aws-iso-f": Partition("us-isof-"),
    "aws-eusc": Partition("eusc-"),
    # Last, since its empty prefix matches every region.
    COMMERCIAL: Partition("", mail_domain="amazonses.com"),
}

_REGION = re.compile(r"[a-z]{2,4}(-[a-z]+){1,2}-[0-9]{1,2}")


def region_name(text: str) -> str:
    if not _REGION.fullmatch(text):
        raise Refusal(f"{text!r} is not a valid AWS region. Write it like us-east-1 or us-gov-west-1.")
    return text


def region_in(host: str) -> str | None:
    """`us-east-1` in `logs.us-east-1.amazonaws.com`."""
    return next(filter(_REGION.fullmatch, host.split(".")), None)


def partition_of(region: str) -> str:
    return next(name for name, partition in PARTITIONS.items() if region.startswith(partition.region_prefix))


ACCOUNT_ID = re.compile(r"[0-9]{12}")
UNIQUE_ID = re.compile(r"A(IDA|ROA)[A-Z0-9]{12,}(:.*)?")

_IDENTITY = re.compile(
    r"arn:(?P<partition>[a-z-]+):iam::[0-9]{12}:(root|(role|user)/([!-)+->@-~]+/)?[\w+=,.@-]{1,64})", re.ASCII
)
_KEY = re.compile(
    r"arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|mrk-[0-9a-f]{32})"
)


class Arn(NamedTuple):
    partition: str
    service: str
    region: str
    account: str
    resource: str

    @classmethod
    def parse(cls, text: str) -> "Arn":
        prefix, *parts = text.split(":", 5)
        if prefix != "arn" or len(parts) != len(cls._fields):
            raise Refusal(
                f"{text!r} is not a valid ARN. Write arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE."
            )
        return cls(*parts)

    def __str__(self) -> str:
        return ":".join(("arn", *self))

    @property
    def kind(self) -> str:
        """`role` in `role/ops/app`."""
        return self.resource.partition("/")[0]

    @property
    def name(self) -> str:
        """`app` in `role/ops/app`."""
        return self.resource.rpartition("/")[2]


def account_id(text: str) -> str:
    if not ACCOUNT_ID.fullmatch(text):
        raise Refusal(f"{text!r} is not a valid AWS account id. Write all 12 digits, without dashes.")
    return text


def root_arn(partition: str, account: str) -> str:
    return f"arn:{partition}:iam::{account}:root"


def key_arn(text: str) -> Arn:
    if not _KEY.fullmatch(text):
        # An alias can be pointed at another key, and KMS does not accept aliases in grants or policies.
        raise Refusal(
            f"{text!r} is not a valid KMS key ARN. Write arn:PARTITION:kms:REGION:ACCOUNT:key/ID; "
            "`aws kms describe-key --key-id ID-OR-ALIAS` shows it."
        )
    arn = Arn.parse(text)
    if arn.partition != partition_of(arn.region):
        raise Refusal(f"{text!r} cannot exist: {arn.region} is in the partition {partition_of(arn.region)}.")
    return arn


def principal_arn(text: str, partition: str | None) -> str:
    """An account, role or user as KMS stores it. Without `partition`, an account id stays an id."""
    if ACCOUNT_ID.fullmatch(text):
        return root_arn(partition, text) if partition else text
    identity = _IDENTITY.fullmatch(text)
    if not identity:
        raise Refusal(f"{text[:200]!r} {_why_not_a_principal(text)}")
    if identity["partition"] not in PARTITIONS:
        raise Refusal(f"{text!r} has an unknown partition. Use one of: {', '.join(PARTITIONS)}.")
    if partition and identity["partition"] != partition:
        raise Refusal(
            f"{text!r} is in the partition {identity['partition']}, and the key is in {partition}. "
            f"Access never crosses partitions: name a principal that starts with arn:{partition}:."
        )
    return text


def _why_not_a_principal(text: str) -> str:
    if text != text.strip():
        return "has white space around it. Remove it."
    if UNIQUE_ID.fullmatch(text):
        return (
            "is a unique id. KMS stores the ARN in its place, so the policy never reads back as sent. "
            "Name the role or user by its ARN. If it has been deleted, remove the id."
        )
    if ":assumed-role/" in text or ":federated-user/" in text:
        return (
            "names one session, and each session has a different name. Name the role itself, with its path: "
            "`aws iam get-role --role-name NAME --query Role.Arn` shows it."
        )
    if ":sts:" in text:
        return "is an sts ARN, which KMS rewrites or rejects. Write arn:PARTITION:iam::ACCOUNT:role/NAME."
    if "*" in text or "?" in text:
        return (
            "has a wildcard, which a principal cannot have. List each principal, "
            "or name the account and match aws:PrincipalArn in an ArnLike condition."
        )
    if ":group/" in text:
        return "is a group, which cannot be a principal. Name its users, or a role that they assume."
    if text.endswith((".amazonaws.com", ".amazonaws.com.cn")):
        return 'is a service. Name it under "Service" in a policy, or under `services` in a stack file.'
    return (
        "is not an account, role or user. Write a 12-digit account id, or "
        "arn:PARTITION:iam::ACCOUNT: followed by root, role/NAME or user/NAME."
    )


_SERVICE = re.compile(r"([a-z0-9-]+\.)+[a-z]{2,}")


def service_principal(text: str, partition: str | None = None) -> str:
    """Kept as typed: a regional name and the global one are different principals."""
    if not _SERVICE.fullmatch(text):
        raise Refusal(
            f"{text[:200]!r} is not a valid service principal. Write it like logs.us-east-1.amazonaws.com."
        )
    if (region := region_in(text)) and partition not in (None, partition_of(region)):
        raise Refusal(
            f"{text!r} is in the partition {partition_of(region)}, and the key is in {partition}. "
            "Access never crosses partitions: write {{region}} for the key's own region."
        )
    return text
