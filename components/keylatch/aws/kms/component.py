"""A KMS key that is usable by the time its ARN is handed out.

It builds, in this order:
- a guard against replacement, and a preflight for what depends on the last deployment;
- a gate until IAM knows the policy's principals;
- the key, with its policy in stored form, and gates for its state and that policy;
- its aliases and their gate;
- the same again for each replica;
- its grants, each with a preflight and gates;
- with `exclusive_access`, what revokes other grants.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, TypeVar

import pulumi
import pulumi_aws as aws

from keylatch.aws.base.component import auto_nameable, check_lists
from keylatch.aws.kms import material as kms_material
from keylatch.aws.kms import rules as kms_keys
from keylatch.aws.kms import wire as schema
from keylatch.aws.kms.args import KmsKeyArgs
from keylatch.aws.kms.checks import checks_ahead, holder_of
from keylatch.aws.kms.grants import KmsGrants
from keylatch.aws.kms.key_policy import AwsScope, StoredPolicy
from keylatch.aws.kms.key_policy.intent import KeyAccess, check_principal
from keylatch.aws.kms.plan import check_home, plan_key
from keylatch.aws.mail import rules as kms_mail
from keylatch.core.arns import Arn
from keylatch.core.resources import Gate, refusing, unknown_if_skipped, with_dependencies

T = TypeVar("T")

_Key = aws.kms.Key | aws.kms.ExternalKey | aws.kms.ReplicaKey | aws.kms.ReplicaExternalKey
_POLICY_LISTS = ("administrators", "users", "services", "statements")


@dataclass(frozen=True)
class RegionalKey:
    """The key or one of its replicas. Both outputs wait for its gates."""

    resource: _Key
    arn: pulumi.Output[str]
    aliases: pulumi.Output[list[str]]


class KmsKey(KmsGrants):
    key: _Key
    arn: pulumi.Output[str]
    key_id: pulumi.Output[str]
    aliases: pulumi.Output[list[str]]
    policy: pulumi.Output[str]
    """As KMS stores it."""
    replicas: Mapping[str, RegionalKey]

    def __init__(
        self, name: str, args: KmsKeyArgs | None = None, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        args = self.args = args or KmsKeyArgs()
        self._subject = f"KMS key {name}"
        now = datetime.now(UTC)
        with refusing(self._subject):
            check_lists(args, *_POLICY_LISTS, "aliases", "replicas")
            plan = self._plan = plan_key(args, now, has_grants=bool(args.grants))
            if args.deletion_window_days is not None:
                kms_keys.deletion_window(args.deletion_window_days)
            # One unknown Output puts the whole policy off until `up`. These need not wait for that.
            for principal in (*args.administrators, *args.users):
                if isinstance(principal, str):
                    check_principal(principal)
        former = (args.adopt and holder_of(args.adopt)) or args.renamed_from
        super().__init__("keylatch:aws:KmsKey", name, opts, former)
        name = self.pulumi_resource_name

        self._expired = kms_material.has_expired(plan.valid_to, now)
        if self._expired and plan.valid_to:
            pulumi.log.warn(kms_material.expiry_warning(plan.valid_to), self)
        self._tags = self._checked(dict(args.tags), kms_keys.aws_tags)
        self._description = self._checked(
            args.description or kms_keys.DEFAULT_DESCRIPTION, kms_keys.description
        )
        self._material: pulumi.Output[str] | None = None
        if args.material is not None:
            encoded = self._checked(args.material, lambda text: kms_material.material(text, args.spec))
            self._material = pulumi.Output.secret(encoded)

        stored = self._stored_policy(None)
        policy = stored.apply(lambda policy: policy.text)
        regional = {region: self._stored_policy(region) for region in args.replicas}
        guard, checks = checks_ahead(
            self,
            args,
            plan,
            policy=stored,
            replica_policies=regional.values(),
            tags=self._tags,
            material=self._material,
        )
        self.key = self._primary(name, policy, guard.options(*checks))
        primary = self._ready(name, self.key, policy, None, plan.aliases)
        self.replicas = {
            region: self._replica(f"{name}/{region}", region, regional[region], primary)
            for region in regional
        }

        self.arn = primary.arn
        self.key_id = unknown_if_skipped(self.key, self.arn).apply(lambda arn: Arn.parse(arn).name)
        self.aliases = primary.aliases
        self.policy = policy
        arns = {None: self.arn} | {region: replica.arn for region, replica in self.replicas.items()}
        self._grant_on(args, plan, stored, arns, self._check_if_new)
        self.register_outputs({"arn": self.arn, "keyId": self.key_id, "aliases": self.aliases})

    def _checked(self, value: Any, check: Callable[[Any], T]) -> pulumi.Output[T]:
        def checked(resolved: Any) -> T:
            with refusing(self._subject):
                return check(resolved)

        return pulumi.Output.from_input(value).apply(checked)

    def _check_if_new(self, what: str) -> None:
        """A key that is replaced needs its grants and replicas anew, though their preflights see no edit."""

        async def check(_: AwsScope) -> None:
            # In a preview, only a key that is yet to be made has no id.
            if not await self.key.id.is_known():
                with refusing(f"{self._subject} would be a new key"):
                    kms_material.check_takes(what, self.args.enabled, self._plan.valid_to, datetime.now(UTC))

        if pulumi.runtime.is_dry_run() and (self._expired or not self.args.enabled):
            _awaited_by_the_sdk: pulumi.Output[None] = self.home.apply(check)

    def _stored_policy(self, replica_region: str | None) -> pulumi.Output[StoredPolicy]:
        args = self.args

        def stored(resolved: dict[str, Any]) -> StoredPolicy:
            home: AwsScope = resolved.pop("home")
            check_home(args, home)
            if args.mail_feedback:
                resolved["statements"].append(kms_mail.KEY_STATEMENT)
            access = KeyAccess(
                **resolved, account_access=args.account_access, bypass_lockout=args.bypass_lockout_check
            )
            home = replace(home, region=replica_region or home.region)
            policy = access.stored(home, args.spec, self._plan.usage, self._plan.needs)
            for warning in () if replica_region else policy.warnings:
                pulumi.log.warn(warning, self)
            return policy

        inputs = {"home": self.home, "policy": args.policy} | {
            name: list(getattr(args, name)) for name in _POLICY_LISTS
        }
        return self._checked(inputs, stored)

    def _common(self, policy: pulumi.Output[str]) -> dict[str, Any]:
        """What a key and its replicas all take. A replica inherits none of it from its key."""
        keeps_own_description = self.args.adopt and self.args.description is None
        return {
            "policy": policy,
            "description": None if keeps_own_description else self._description,
            "tags": self._tags,
            "deletion_window_in_days": self.args.deletion_window_days,
            "bypass_policy_lockout_safety_check": self.args.bypass_lockout_check or None,
        }

    def _imported(self, opts: pulumi.ResourceOptions) -> dict[str, Any]:
        # After expiry a refresh shows both as changed, and the provider would import with the past date.
        frozen = pulumi.ResourceOptions(ignore_changes=["validTo", "enabled"] if self._expired else None)
        return {
            # Left unset, the provider imports the material and then disables the key.
            "enabled": self.args.enabled,
            "key_material_base64": self._material,
            "valid_to": self._plan.valid_to,
            "opts": opts.merge(frozen),
        }

    def _primary(self, name: str, policy: pulumi.Output[str], opts: pulumi.ResourceOptions) -> _Key:
        args, plan = self.args, self._plan
        shared: dict[str, Any] = self._common(policy) | {
            "key_usage": plan.usage,
            "multi_region": args.multi_region,
        }
        if self._material is not None:
            return aws.kms.ExternalKey(name, key_spec=args.spec, **shared, **self._imported(opts))
        if args.adopt:
            # An import cannot read this flag, and would find the provider's default to be a difference.
            unread = [] if args.bypass_lockout_check else ["bypassPolicyLockoutSafetyCheck"]
            opts = opts.merge(
                pulumi.ResourceOptions(import_=Arn.parse(args.adopt).name, ignore_changes=unread)
            )
        return aws.kms.Key(
            name,
            customer_master_key_spec=args.spec,
            is_enabled=args.enabled,
            enable_key_rotation=plan.rotation_days is not None,
            rotation_period_in_days=plan.rotation_days,
            **shared,
            opts=opts,
        )

    def _replica(
        self, name: str, region: str, stored: pulumi.Output[StoredPolicy], primary: RegionalKey
    ) -> RegionalKey:
        self._check_if_new(f"a replica in {region}")
        policy = stored.apply(lambda policy: policy.text)
        shared: dict[str, Any] = self._common(policy) | {"primary_key_arn": primary.arn, "region": region}
        replica: _Key
        if self._material is not None:
            replica = aws.kms.ReplicaExternalKey(name, **shared, **self._imported(self.child_options()))
        else:
            replica = aws.kms.ReplicaKey(name, enabled=self.args.enabled, **shared, opts=self.child_options())
        aliases = [primary.aliases[0]] if self._plan.aliases is None else self._plan.aliases
        return self._ready(name, replica, policy, region, aliases)

    def _ready(
        self,
        name: str,
        key: _Key,
        policy: pulumi.Output[str],
        region: str | None,
        alias_names: Sequence[pulumi.Input[str]] | None,
    ) -> RegionalKey:
        arn = self._arn_of(key, region)
        state = {
            "key_arn": arn,
            "enabled": self.args.enabled,
            "valid_to": self._plan.valid_to,
            "rotation_days": None if region else arn.apply(self._rotation_to_see_to),
        }
        gates = [
            Gate(schema.KMS_KEY_GATE, f"{name}/state", state, self.plugin_options()),
            Gate(
                schema.KMS_POLICY_GATE,
                f"{name}/policy",
                {"key_arn": arn, "policy": policy},
                self.plugin_options(),
            ),
        ]
        # A new alias need not wait for the gates: the provider retries while its key is not found.
        wanted = [None] if alias_names is None else alias_names
        aliases = [self._alias(name, alias, key, region) for alias in wanted]
        names = pulumi.Output.all(*(alias.name for alias in aliases)).apply(list)
        reachable = []
        if aliases:
            inputs = {"key_arn": arn, "aliases": names}
            reachable.append(Gate(schema.KMS_ALIAS_GATE, f"{name}/aliases", inputs, self.plugin_options()))
        return RegionalKey(key, with_dependencies(arn, *gates), with_dependencies(names, *gates, *reachable))

    def _arn_of(self, key: _Key, region: str | None) -> pulumi.Output[str]:
        """A key whose creation was interrupted is in state with its id, but with no ARN until it is read."""

        async def arn(known: list[Any]) -> str:
            key_id, home = known
            derived = f"arn:{home.partition}:kms:{region or home.region}:{home.account}:key/{key_id}"
            return await key.arn.future() or derived

        return pulumi.Output.all(key.id, self.home).apply(arn)

    def _rotation_to_see_to(self, arn: str) -> int | None:
        """None where the gate has passed without it and the rotation stays, so that an upgrade is no edit."""
        name, days = self.pulumi_resource_name, self._plan.rotation_days or 0
        gate = self.deployed_child(f"{name}/state", schema.KMS_KEY_GATE.token)
        if gate is None or "rotationDays" in gate.inputs or gate.inputs.get("keyArn") != arn:
            return days
        key = self.deployed_child(name, "aws:kms/key:Key")
        return None if days == ((key and key.inputs.get("rotationPeriodInDays")) or 0) else days

    def _alias(
        self, name: str, alias: pulumi.Input[str] | None, key: _Key, region: str | None
    ) -> aws.kms.Alias:
        if isinstance(alias, str):
            name = self.shared_name(f"{alias}/in/{region}" if region else alias)
        elif alias is None:
            name = auto_nameable(name)
        opts = self.child_options() if alias is None else self.delete_first_options()
        if self.args.allow_replace:
            # KMS moves an alias only to a key of the same type and usage.
            opts = opts.merge(pulumi.ResourceOptions(replace_on_changes=["targetKeyId"]))
        return aws.kms.Alias(name, name=alias, target_key_id=key.id, region=region, opts=opts)
