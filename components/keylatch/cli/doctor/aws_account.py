"""Who is signed in to AWS, and which keys and topics earlier runs left."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import partial
from typing import Any

from botocore.exceptions import ClientError

from keylatch.aws.client import errors
from keylatch.aws.kms.facts import FACTS, KMS_KEY
from keylatch.aws.kms.rules import DEFAULT_DESCRIPTION, recovery_command
from keylatch.aws.kms.spec import KMS_KEYS
from keylatch.aws.mail.spec import MAIL_FEEDBACK
from keylatch.cli.aws_calls import AwsCalls, aws_setting
from keylatch.cli.doctor.findings import Finding, ok, problem, warning
from keylatch.cli.doctor.leftovers import Leftover, PendingCreate, unexplained
from keylatch.cli.doctor.state import State
from keylatch.core.arns import Arn
from keylatch.core.errors import Failure
from keylatch.core.facts import facts_of
from keylatch.core.ownership import STACK_TAG
from keylatch.stack.config import Config
from keylatch.stack.model import Stack

# AWS refuses a request from a clock that is further off than this.
_CLOCK_ERROR = timedelta(minutes=15)


class Account(AwsCalls):
    def __init__(self, config: Config, stack: Stack, state: State) -> None:
        super().__init__(config)
        self._stack, self._state = stack, state
        self._allowed = aws_setting(config, "allowedAccountIds")

    def identity(self) -> Finding:
        caller = self.attempt("your identity", lambda: self.aws.caller)
        seen = f"Signed in as {caller}, in {self.selectors.region}."
        if isinstance(self._allowed, list) and caller.account not in map(str, self._allowed):
            return problem(
                f"{seen} The account {caller.account} is not in `aws:allowedAccountIds`.",
                "Set AWS_PROFILE, or the AWS_* variables, for the stack's account.",
            )
        return ok(seen)

    def strays(self, tag: str) -> Iterator[Finding]:
        """Keys and topics: their names are random, so a later `up` does not conflict with them."""
        regions = {region for key in self._stack[KMS_KEYS].values() for region in key.replicas}
        regions |= {region for each in self._state.creating("aws") if (region := each.region)}
        tagged: list[str] = []
        deleted: list[Finding] = []
        unreadable = 0
        for region in sorted({self.selectors.region or "", *regions}):
            for key in self.attempt(f"the keys in {region}", partial(self._keys_outside_state, region)):
                owner, found = self.attempt(f"the tags of {key}", partial(self._owner, key))
                unreadable += owner is None
                if not found.get("KeyState", "").endswith("Deletion"):
                    tagged += [key] if owner == tag else []
                elif owner == tag or self._state.names_of_deleted(key) is not None:
                    deleted.append(self._deleted_key(found))
        findings = [*self._key_findings(tagged)]
        if self._stack[MAIL_FEEDBACK] or any("sns/" in each.type for each in self._state.creating("aws")):
            topics = self.attempt("the topics", lambda: self._topics_outside_state(tag))
            findings += map(self._topic_finding, topics)
        yield from findings or [ok("Nothing carries this stack's tag without being in its state.")]
        yield from deleted
        if unreadable:
            yield warning(
                f"The tags of {unreadable} other keys in the account could not be read.",
                "Run this as someone whom their policies allow kms:DescribeKey and kms:ListResourceTags.",
            )

    def _key_findings(self, keys: list[str]) -> Iterator[Finding]:
        """A pending create does not name its key, so each key is checked for signs that it is older."""
        contents = facts_of(KMS_KEY).contents
        doubts = {key: self._doubt(key) for key in keys}
        for key in keys:
            region = Arn.parse(key).region
            candidates = [each for each in keys if Arn.parse(each).region == region and doubts[each] is None]
            if (doubt := doubts[key]) is not None:
                yield unexplained(key, contents, doubt)
            elif len(candidates) > len(self._creating("Key", region)):
                yield unexplained(key, contents, "There are more such keys than the run was creating")
            else:
                removal = ["aws", "kms", "schedule-key-deletion", "--region", region, "--key-id", key]
                yield Leftover(key, removal, contents).tagged()

    def _doubt(self, key: str) -> str | None:
        """Why an interrupted create did not make this key: None if it may have, empty if there was none."""
        if not (pending := self._creating("Key", Arn.parse(key).region)):
            return ""

        def look() -> str | None:
            kms = self.aws.kms(key)
            # A key gets these only after it has been recorded.
            if kms.list_aliases(KeyId=key)["Aliases"] or kms.list_grants(KeyId=key)["Grants"]:
                return "It has an alias or a grant, so the run did not leave it"
            made = kms.describe_key(KeyId=key)["KeyMetadata"]["CreationDate"]
            earliest = (self._state.created(each.record.get("parent")) for each in pending)
            if all(each and made < each - _CLOCK_ERROR for each in earliest):
                return "It is older than the run"
            return None

        try:
            return self.attempt(f"the aliases and grants of {key}", look)
        except Failure:
            return "Its aliases and grants cannot be read"

    def _deleted_key(self, key: Mapping[str, Any]) -> Finding:
        """`key` is as DescribeKey gives it."""
        arn, date, entries = key["Arn"], key.get("DeletionDate"), self._stack[KMS_KEYS].items()
        seen = f"This stack's key {arn} is pending deletion" + (f", on {date:%Y-%m-%d}." if date else ".")
        fix = f"If anything that it encrypted is still needed: {recovery_command(arn)}"
        if adopting := [entry for entry, settings in entries if settings.adopt == arn]:
            return problem(f"{seen} The entry {adopting[0]} adopts it.", fix)
        if successor := next(self._successors(key), None):
            return problem(f"{seen} The entry {successor}, and cannot decrypt what it encrypted.", fix)
        return warning(seen, fix)

    def _successors(self, key: Mapping[str, Any]) -> Iterator[str]:
        """Each entry that seems to have taken a deleted key's place, with the reason."""
        names, created = self._state.names_of_deleted(key["Arn"]), key["CreationDate"]
        had = {each.removeprefix("alias/") for each in names or ()}
        for entry, settings in self._stack[KMS_KEYS].items():
            if had & {entry, *(each.removeprefix("alias/") for each in settings.aliases or ())}:
                yield f"{entry} has its name or alias"
            # Without a history, a key's entry is unknown: KMS drops its aliases, and no tag names it.
            elif names is None and self._state.began_before(created) and not settings.adopt:
                made = self._state.entry_created(FACTS.component, entry)
                description = settings.description or DEFAULT_DESCRIPTION
                is_similar = description == key.get("Description") and settings.spec == key["KeySpec"]
                if is_similar and (made is None or made > created):
                    yield f"{entry} is newer and has the same description and spec"

    def _topic_finding(self, topic: str) -> Finding:
        arn = Arn.parse(topic)
        names = [each.texts.get("name") for each in self._creating(":Topic", arn.region)]
        if topic.rpartition(":")[2] not in names:
            return unexplained(topic)
        removal = ["aws", "sns", "delete-topic", "--region", arn.region, "--topic-arn", topic]
        return Leftover(topic, removal).tagged()

    def _creating(self, type_ending: str, region: str) -> list[PendingCreate]:
        return [
            each
            for each in self._state.creating("aws")
            if each.type.endswith(type_ending) and (each.region or self.selectors.region) == region
        ]

    def _keys_outside_state(self, region: str) -> list[str]:
        caller, known = self.aws.caller, self._state.ids()
        kms = self.aws.kms(f"arn:{caller.partition}:kms:{region}:{caller.account}:*")
        pages = kms.get_paginator("list_keys").paginate()
        return [key["KeyArn"] for page in pages for key in page["Keys"] if key["KeyArn"].lower() not in known]

    def _topics_outside_state(self, tag: str) -> list[str]:
        sns, known = self.aws.sns(), self._state.ids()
        pages = sns.get_paginator("list_topics").paginate()
        tagged = []
        for topic in (each["TopicArn"] for page in pages for each in page["Topics"]):
            try:
                tags = [] if topic.lower() in known else sns.list_tags_for_resource(ResourceArn=topic)["Tags"]
            except ClientError as error:
                if errors.is_transient(error):
                    raise
                continue  # The deployer may not read it, or it was just deleted.
            tagged += [topic] if {"Key": STACK_TAG, "Value": tag} in tags else []
        return tagged

    def _owner(self, key: str) -> tuple[str | None, Mapping[str, Any]]:
        """The stack in its tag, or None if its policy does not let us see. Then the key's description."""
        try:
            found = self.describe_key(key)
            if not found or found["KeyManager"] != "CUSTOMER":
                return "", {}
            tags = self.aws.kms(key).list_resource_tags(KeyId=key, Limit=50)["Tags"]
        except ClientError as error:
            if not errors.is_denied(error):
                raise
            return None, {}
        return next((each["TagValue"] for each in tags if each["TagKey"] == STACK_TAG), ""), found
