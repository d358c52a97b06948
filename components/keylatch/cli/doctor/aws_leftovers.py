"""What interrupted runs left in AWS without the stack's tag, found by the inputs of a pending create."""

from collections.abc import Callable, Iterator

from botocore.exceptions import ClientError

from keylatch.aws.base.facts import ROLE, ROLE_POLICY
from keylatch.aws.kms.facts import ALIAS, GRANT
from keylatch.aws.mail.facts import DOMAIN
from keylatch.cli.aws_calls import AwsCalls
from keylatch.cli.doctor.findings import Finding, unless_it_fails, warning
from keylatch.cli.doctor.leftovers import Leftover, PendingCreate, someone_elses
from keylatch.cli.doctor.state import State
from keylatch.core.arns import Arn


class AwsLeftovers:
    def __init__(self, calls: AwsCalls, state: State) -> None:
        self._calls, self._state, self._known = calls, state, state.ids()

    def findings(self) -> Iterator[Finding]:
        for pending in self._state.creating("aws"):
            if pending.needs_look_up:
                ask = "Run this as whoever deploys the stack."
                yield from unless_it_fails(self._look_for(pending), f"whether {pending.name} was made", ask)

    def _look_for(self, pending: PendingCreate) -> Iterator[Finding]:
        finders = {
            ALIAS: (self._alias, {"name", "targetKeyId"}),
            GRANT: (self._grant, {"name", "keyId"}),
            DOMAIN: (self._domain, {"domain"}),
            ROLE: (self._role, {"name"}),
            ROLE_POLICY: (self._role_policy, {"role", "name"}),
        }
        if pending.type in finders and finders[pending.type][1] <= pending.texts.keys():
            yield from self._calls.attempt(pending.name, lambda: [*finders[pending.type][0](pending)])
        else:
            yield pending.not_checked()

    def _alias(self, pending: PendingCreate) -> Iterator[Finding]:
        name, region = pending.texts["name"], self._region(pending)
        alias = self._arn("kms", region, name)
        key = None if alias.lower() in self._known else self._calls.describe_key(alias)
        if key is None:
            return
        if key["KeyId"] != pending.texts["targetKeyId"].rpartition("/")[2]:
            yield someone_elses(alias, f"it leads to the key {key['KeyId']}", pending)
            return
        removal = ["aws", "kms", "delete-alias", "--region", region, "--alias-name", name]
        is_fixed = _has_fixed_name(pending)
        adopted = (each.get("importID") for each in self._state.resources)
        left = Leftover(alias, removal, may_be_older=is_fixed and key["KeyId"] in adopted)
        yield left.interrupted(stops_up=is_fixed)

    def _grant(self, pending: PendingCreate) -> Iterator[Finding]:
        """The next `up` makes a second one under a new name, and nothing would ever revoke this one."""
        key = pending.texts["keyId"]
        key = key if key.startswith("arn:") else self._arn("kms", self._region(pending), f"key/{key}")
        recorded = {each.rpartition(":")[2] for each in self._known}
        pages = self._calls.aws.kms(key).get_paginator("list_grants").paginate(KeyId=key)
        for grant in (each for page in pages for each in page["Grants"]):
            if grant.get("Name") == pending.texts["name"] and grant["GrantId"].lower() not in recorded:
                removal = ["aws", "kms", "revoke-grant", "--region", Arn.parse(key).region]
                removal += ["--key-id", key, "--grant-id", grant["GrantId"]]
                left = Leftover(f"{key}:{grant['GrantId']}", removal, may_be_older=_has_fixed_name(pending))
                yield left.interrupted(stops_up=False)

    def _domain(self, pending: PendingCreate) -> Iterator[Finding]:
        domain, region = pending.texts["domain"], self._region(pending)
        identity = self._arn("ses", region, f"identity/{domain}")
        # An adopted one is kept on delete. For any other, the preflight saw that it did not exist.
        if pending.record.get("retainOnDelete") or identity.lower() in self._known:
            return
        if region != self._calls.aws.region:
            yield pending.not_checked()
            return
        known = self._calls.aws.ses().get_identity_verification_attributes(Identities=[domain])
        if domain in known["VerificationAttributes"]:
            removal = ["aws", "ses", "delete-identity", "--region", region, "--identity", domain]
            left = Leftover(identity, removal).interrupted(stops_up=False)
            yield warning(
                left.seen, f"The next `up` takes it over, but a `destroy` would leave it.\n{left.fix}"
            )

    def _role(self, pending: PendingCreate) -> Iterator[Finding]:
        name = pending.texts["name"]
        if name.lower() not in self._known and _exists(lambda: self._calls.aws.iam().get_role(RoleName=name)):
            is_fixed = _has_fixed_name(pending)
            removal = ["aws", "iam", "delete-role", "--role-name", name]
            left = Leftover(self._arn("iam", "", f"role/{name}"), removal, may_be_older=is_fixed)
            yield left.interrupted(stops_up=is_fixed)

    def _role_policy(self, pending: PendingCreate) -> Iterator[Finding]:
        role, name, iam = pending.texts["role"], pending.texts["name"], self._calls.aws.iam()
        if f"{role}:{name}".lower() in self._known:
            return
        if _exists(lambda: iam.get_role_policy(RoleName=role, PolicyName=name)):
            removal = ["aws", "iam", "delete-role-policy", "--role-name", role, "--policy-name", name]
            left = Leftover(f"{role}:{name}", removal, may_be_older=_has_fixed_name(pending))
            yield left.interrupted(stops_up=False)

    def _region(self, pending: PendingCreate) -> str:
        return pending.region or self._calls.aws.region or ""

    def _arn(self, service: str, region: str, resource: str) -> str:
        caller = self._calls.aws.caller
        return f"arn:{caller.partition}:{service}:{region}:{caller.account}:{resource}"


def _has_fixed_name(pending: PendingCreate) -> bool:
    """The provider lists the inputs that it filled in itself. A name that it chose has a random suffix."""
    return "name" not in pending.inputs.get("__defaults", ())


def _exists(get: Callable[[], object]) -> bool:
    try:
        get()
    except ClientError as error:
        if error.response["Error"]["Code"] != "NoSuchEntity":
            raise
        return False
    return True
