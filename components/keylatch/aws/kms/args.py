"""The arguments of a `KmsKey`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import pulumi

from keylatch.aws.kms.key_policy.intent import AccountAccess
from keylatch.aws.kms.rules import SYMMETRIC


@dataclass(frozen=True, kw_only=True)
class KmsGrantArgs:
    grantee: pulumi.Input[str]
    """The ARN of a role or user, or an account id."""
    operations: Sequence[str]
    retiring_principal: pulumi.Input[str] | None = None
    context_equals: Mapping[str, str] = field(default_factory=dict)
    """The exact encryption context that the grantee must give."""
    context_subset: Mapping[str, str] = field(default_factory=dict)
    """Pairs that the grantee's encryption context must include."""


@dataclass(frozen=True, kw_only=True)
class KmsKeyArgs:
    description: pulumi.Input[str] | None = None
    enabled: bool = True
    spec: str = SYMMETRIC
    usage: str | None = None
    """Needed only where the spec has more than one."""
    rotation: bool | None = None
    """On by default, for the keys that KMS can rotate."""
    rotation_days: int | None = None
    """365 by default."""
    deletion_window_days: int | None = None
    """30 by default."""
    tags: Mapping[str, pulumi.Input[str]] = field(default_factory=dict)
    aliases: Sequence[str] | None = None
    """By default one, made of the component's name and a suffix. An adopted key gets none."""

    administrators: Sequence[pulumi.Input[str]] = ()
    """May manage the key, and not use it."""
    users: Sequence[pulumi.Input[str]] = ()
    """May use the key, and not manage it."""
    services: Sequence[pulumi.Input[str]] = ()
    """Service principals that may use the key for this account."""
    mail_feedback: bool = False
    """Lets SES publish to topics that the key encrypts, as a `MailFeedback` needs."""
    statements: Sequence[pulumi.Input[Mapping[str, Any]]] = ()
    policy: pulumi.Input[str] | pulumi.Input[Mapping[str, Any]] | None = None
    """A whole policy, in place of the statement for the key's own account. The above is added to it."""
    account_access: AccountAccess | None = None
    """What IAM policies in the key's account can allow: `full` (the default), or only to `manage` it."""
    bypass_lockout_check: bool = False
    grants: Mapping[str, KmsGrantArgs] = field(default_factory=dict)
    exclusive_access: bool = False
    """Revokes the grants that this component did not make, except what may be an AWS service's."""

    multi_region: bool = False
    replicas: Sequence[str] = ()
    """Regions. Each replica gets the key's policy, tags, aliases and grants."""

    material: pulumi.Input[str] | None = None
    """Base64 key material to import. By default KMS makes the material."""
    valid_to: str | datetime | None = None
    """When imported material expires. By default it never does."""

    adopt: str | None = None
    """The ARN of an existing key to take over."""
    renamed_from: str | None = None
    """The name that it was first deployed under."""
    allow_replace: bool = False
    """Accepts an edit that makes a new key and schedules this one for deletion."""
