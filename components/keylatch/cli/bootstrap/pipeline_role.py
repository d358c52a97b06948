"""A role that jobs of GitHub Actions assume, with no secret.

Builds: the role, which trusts exactly the given subjects, and its one inline policy.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pulumi
from pulumi_aws import iam

from keylatch.cli.bootstrap import github
from keylatch.core.component import Component


@dataclass(frozen=True, kw_only=True)
class PipelineRoleArgs:
    provider_arn: pulumi.Input[str]
    """The account's OIDC provider for GitHub."""
    subjects: Sequence[str]
    statements: Sequence[Mapping[str, Any]]
    tags: Mapping[str, str] | None = None


class PipelineRole(Component):
    def __init__(self, name: str, args: PipelineRoleArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("keylatch:aws:PipelineRole", name, opts)
        trust = pulumi.Output.from_input(args.provider_arn).apply(lambda arn: _trust(arn, args.subjects))
        role = iam.Role(name, assume_role_policy=trust, tags=args.tags, opts=self.child_options())
        iam.RolePolicy(name, role=role.name, policy=_policy(args.statements), opts=self.child_options())
        self.arn = role.arn
        self.register_outputs({"arn": self.arn})


def _trust(provider_arn: str, subjects: Sequence[str]) -> str:
    host = github.ISSUER.removeprefix("https://")
    claims = {f"{host}:aud": github.AWS_AUDIENCE, f"{host}:sub": list(subjects)}
    statement = {
        "Effect": "Allow",
        "Principal": {"Federated": provider_arn},
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Condition": {"StringEquals": claims},
    }
    return _policy([statement])


def _policy(statements: Sequence[Mapping[str, Any]]) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": list(statements)})
