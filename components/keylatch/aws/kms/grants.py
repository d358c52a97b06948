"""Access that is given after a key was declared. A key has one policy, and any number of grants."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import pulumi
import pulumi_aws as aws

from keylatch.aws.base.component import AwsComponent, auto_nameable, check_lists
from keylatch.aws.kms import rules as kms_keys
from keylatch.aws.kms.args import KmsGrantArgs, KmsKeyArgs
from keylatch.aws.kms.grant_rules import NAME_MARK
from keylatch.aws.kms.key_policy import AwsScope, StoredPolicy
from keylatch.aws.kms.key_policy.lockout import managers_lack
from keylatch.aws.kms.plan import KeyPlan
from keylatch.aws.kms.wire import KMS_EXCLUSIVE_GRANTS, KMS_GRANT_GATE, KMS_GRANT_PREFLIGHT, PRINCIPALS_GATE
from keylatch.core.arns import Arn, principal_arn
from keylatch.core.errors import Refusal
from keylatch.core.resources import (
    Gate,
    PluginResource,
    refusing,
    unknown_if_skipped,
    unprotected,
    with_dependencies,
)

_GRANTING = ("kms:CreateGrant", "kms:ListGrants")


@dataclass(frozen=True)
class KmsGrant:
    resources: Sequence[aws.kms.Grant]
    """On the key, and then on each replica."""
    key_arn: pulumi.Output[str]
    """Hand this to the grantee's workload: it waits for the grant."""
    id: pulumi.Output[str]
    token: pulumi.Output[str]
    """A call that carries it is allowed at once, before the grant has reached every server."""


class KmsGrants(AwsComponent):
    """The part of `KmsKey` that makes grants."""

    grants: Mapping[str, KmsGrant]
    """Those of `KmsKeyArgs.grants`."""

    def _grant_on(
        self,
        key: KmsKeyArgs,
        plan: KeyPlan,
        policy: pulumi.Output[StoredPolicy],
        arns: Mapping[str | None, pulumi.Output[str]],
        check_key_takes: Callable[[str], None],
    ) -> None:
        """`arns` are by region, with None for the key's own."""
        self._spec, self._usage, self._arns = key.spec, plan.usage, arns
        self._check_key_takes = check_key_takes
        lacking = pulumi.Output.all(policy, self.home).apply(
            lambda both: managers_lack(both[0].statements, both[1].account, _GRANTING)
        )
        self._key_facts = {"enabled": key.enabled, "valid_to": plan.valid_to, "managers_lack": lacking}
        self._granted: dict[str, tuple[KmsGrantArgs, KmsGrant]] = {}
        self._needs_name_mark = False
        self.grants = {label: self.grant(label, grant) for label, grant in key.grants.items()}
        if key.exclusive_access:
            self._exclude_others()

    def _exclude_others(self) -> None:
        for index, (region, key_arn) in enumerate(self._arns.items()):
            resources = [grant.resources[index] for grant in self.grants.values()]
            declared = [
                {"id": unknown_if_skipped(each, each.grant_id), "name": each.name} for each in resources
            ]
            # After the declared grants' gates, so that one of them can take over from a foreign one.
            in_force = pulumi.Output.all(key_arn, *(grant.key_arn for grant in self.grants.values()))
            PluginResource(
                KMS_EXCLUSIVE_GRANTS,
                _regional(f"{self.pulumi_resource_name}/exclusive", region),
                {"key_arn": in_force[0], "declared": declared},
                unprotected(self.plugin_options()),
            )
        # Pulumi has no step after construction, at which the grants still to come could be listed.
        self._needs_name_mark = True

    def grant_decrypt(self, grantee: pulumi.Input[str], name: str | None = None) -> KmsGrant:
        """`name` tells grants apart whose grantees are Outputs: a resource's name cannot wait for one."""
        return self._by_intent("decrypt", grantee, name, ["Decrypt", "DescribeKey"])

    def grant_encrypt(self, grantee: pulumi.Input[str], name: str | None = None) -> KmsGrant:
        symmetric = self._spec == kms_keys.SYMMETRIC
        envelope = ["GenerateDataKey", "GenerateDataKeyWithoutPlaintext"] if symmetric else ["GetPublicKey"]
        return self._by_intent("encrypt", grantee, name, ["Encrypt", *envelope, "DescribeKey"])

    def grant_use(self, grantee: pulumi.Input[str], name: str | None = None) -> KmsGrant:
        """Everything that the key is for: encrypting and decrypting, signing and verifying, and so on."""
        return self._by_intent("use", grantee, name, kms_keys.use_operations(self._spec, self._usage))

    def _by_intent(
        self, intent: str, grantee: pulumi.Input[str], name: str | None, operations: Sequence[str]
    ) -> KmsGrant:
        who = name or (grantee.rpartition("::")[2] if isinstance(grantee, str) else None)
        return self.grant(
            f"{intent}-{who}" if who else intent, KmsGrantArgs(grantee=grantee, operations=operations)
        )

    def grant(self, label: str, args: KmsGrantArgs) -> KmsGrant:
        """The same grant asked for twice is made once."""
        with self._refusing(label):
            asked, grant = self._granted.get(label) or self._granted.setdefault(
                label, (args, self._grant(label, args))
            )
            if asked != args:
                raise Refusal("Another grant has this name. Give each a `name` of its own.")
        return grant

    def _grant(self, label: str, args: KmsGrantArgs) -> KmsGrant:
        name = f"{self.pulumi_resource_name}{NAME_MARK}{label}"
        check_lists(args, "operations")
        operations = kms_keys.grant_operations(self._spec, self._usage, args.operations)
        kms_keys.check_grant_context(self._spec, args.context_equals, args.context_subset)
        constraint = aws.kms.GrantConstraintArgs(
            encryption_context_equals=args.context_equals or None,
            encryption_context_subset=args.context_subset or None,
        )
        grantee = self._principal(label, args.grantee)
        retiring = (
            None if args.retiring_principal is None else self._principal(label, args.retiring_principal)
        )
        identities = pulumi.Output.all(grantee, retiring).apply(
            lambda arns: sorted({arn for arn in arns if arn and Arn.parse(arn).resource != "root"})
        )
        known = Gate(PRINCIPALS_GATE, f"{name}/principals", {"principals": identities}, self.plugin_options())
        terms = {
            "grantee": grantee,
            "retiringPrincipal": retiring,
            "operations": operations,
            "contextEquals": dict(args.context_equals),
            "contextSubset": dict(args.context_subset),
        }
        inputs = {"label": label, "terms": terms, **self._key_facts}
        possible = PluginResource(
            KMS_GRANT_PREFLIGHT, f"{name}/preflight", inputs, unprotected(self.plugin_options())
        )
        self._check_key_takes(f"the grant {label}")

        grants, gates = [], []
        for region, key_arn in self._arns.items():
            regional = _regional(name, region)
            # No fixed name: KMS answers the same name and terms with the same grant, which a
            # replacement would then revoke.
            grant = aws.kms.Grant(
                auto_nameable(regional, also=":/"),
                key_id=key_arn,
                grantee_principal=grantee,
                retiring_principal=retiring,
                operations=operations,
                constraints=[constraint] if args.context_equals or args.context_subset else None,
                region=region,
                opts=self.child_options(known, possible),
            )
            if self._needs_name_mark:
                unknown_if_skipped(grant, grant.name).apply(lambda given: self._check_name(label, given))
            watched = {"key_arn": key_arn, "grant_id": grant.grant_id, "grantee": grantee}
            grants.append(grant)
            gates.append(Gate(KMS_GRANT_GATE, f"{regional}/listed", watched, self.plugin_options()))
        first = grants[0]
        return KmsGrant(
            grants,
            with_dependencies(self._arns[None], *gates),
            with_dependencies(first.grant_id, *gates),
            first.grant_token,
        )

    def _refusing(self, label: str) -> AbstractContextManager[None]:
        return refusing(f"KMS key {self.pulumi_resource_name}, grant {label}")

    def _check_name(self, label: str, name: str | None) -> None:
        with self._refusing(label):
            if NAME_MARK not in (name or ""):
                raise Refusal(
                    f"Its name in KMS, {name!r}, lacks {NAME_MARK!r}, so exclusive_access would revoke it. "
                    "Keep ${name} in the `pulumi:autonaming` pattern, or declare it under `grants`."
                )

    def _principal(self, label: str, principal: pulumi.Input[str]) -> pulumi.Output[str]:
        def stored(home: AwsScope, text: str) -> str:
            # The provider replaces a grant on every refresh if KMS spells its grantee otherwise.
            with self._refusing(label):
                return principal_arn(home.fill(text), home.partition)

        return pulumi.Output.all(self.home, principal).apply(lambda both: stored(*both))


def _regional(name: str, region: str | None) -> str:
    return f"{name}/in/{region}" if region else name
