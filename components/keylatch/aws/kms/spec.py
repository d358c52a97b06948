"""The `kmsKeys` section."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from keylatch.aws.kms import material as kms_material
from keylatch.aws.kms import rules as kms_keys
from keylatch.aws.kms.key_policy import MAX_FILE_BYTES, AwsScope, PolicyRefusal, StoredPolicy
from keylatch.aws.kms.key_policy.intent import AccountAccess, KeyAccess, check_principal
from keylatch.aws.kms.key_policy.reading import policy_text
from keylatch.aws.kms.plan import KeyPlan, check_home, plan_key
from keylatch.core.arns import key_arn, principal_arn, service_principal
from keylatch.core.errors import Refusal
from keylatch.core.fields import SecretKey, Time
from keylatch.core.spec import Entry
from keylatch.stack.config import Config
from keylatch.stack.model import Settings, StackContext, entries


def _held_to(rule: Callable[[str], object]) -> AfterValidator:
    def kept(text: str) -> str:
        rule(text)
        return text

    return AfterValidator(kept)


Principal = Annotated[str, AfterValidator(check_principal)]
Service = Annotated[str, _held_to(lambda text: service_principal(AwsScope(provisional=True).fill(text)))]


def aws_home(config: Config) -> AwsScope:
    """As far as the stack says. Only a deployment knows the account."""
    variables = map(config.environ.get, ("AWS_REGION", "AWS_DEFAULT_REGION"))
    return AwsScope.in_region(config.values.get("aws:region") or next(filter(None, variables), None))


def check_aws_tags(own: dict[str, str], at: StackContext) -> None:
    with (at / "tags").checking():
        kms_keys.aws_tags({**at.stack.tags, **own})


class MaterialSettings(Settings):
    from_config: SecretKey
    """The encrypted config key that holds the material, in base64."""


class KmsGrantSettings(Settings):
    """Access that does not touch the key's policy."""

    grantee: Principal
    """The ARN of a role or user, or an account id in quotes."""
    operations: tuple[str, ...]
    """Such as Decrypt or GenerateDataKey."""
    retiring_principal: Principal | None = None
    """Who else may end the grant."""
    context_equals: dict[str, str] = {}
    """The exact encryption context that the grantee must give."""
    context_subset: dict[str, str] = {}
    """Pairs that the grantee's encryption context must include."""


class KmsKeySettings(Entry, Settings):
    """A KMS key, with its policy, aliases, replicas and grants."""

    cloud = "aws"

    description: Annotated[str, AfterValidator(kms_keys.description)] | None = None
    """Shown in the console."""
    enabled: bool = True
    """A disabled key refuses every use."""
    spec: str = kms_keys.SYMMETRIC
    """Such as RSA_2048, ECC_NIST_P256 or HMAC_256. Permanent."""
    usage: str | None = None
    """Such as SIGN_VERIFY. Permanent. Default: the spec's only one."""
    rotation: bool | None = None
    """Default: on, for a symmetric key with material from KMS."""
    rotation_days: int | None = None
    """90 to 2560. Default: 365."""
    deletion_window_days: Annotated[int, AfterValidator(kms_keys.deletion_window)] | None = None
    """How long a deleted key can be brought back: 7 to 30. Default: 30."""
    tags: dict[str, str] = {}
    """Added to the stack's tags."""
    aliases: tuple[str, ...] | None = None
    """With or without `alias/`. Default: the entry's name and a random suffix."""
    administrators: tuple[Principal, ...] = ()
    """Roles, users and accounts that may manage the key."""
    users: tuple[Principal, ...] = ()
    """Roles, users and accounts that may use the key."""
    services: tuple[Service, ...] = ()
    """Service principals that may use the key for this account."""
    statements: tuple[dict[str, Any], ...] = ()
    """Policy statements of your own."""
    policy: dict[str, Any] | str | None = None
    """A whole policy, in place of the statement for the key's own account."""
    policy_file: str | None = None
    """The same, from a JSON file relative to Pulumi.yaml."""
    account_access: AccountAccess | None = None
    """What IAM policies in the key's account can allow. Default: full."""
    bypass_lockout_check: bool = False
    """Accepts a policy that shuts the deployer out. Only AWS Support can recover such a key."""
    grants: dict[str, KmsGrantSettings] = {}
    """KMS grants, by a name of your choice."""
    exclusive_access: bool = False
    """`up --refresh` revokes grants made outside the stack, except what may be an AWS service's."""
    multi_region: bool = False
    """Lets the key have replicas. Permanent."""
    replicas: tuple[str, ...] = ()
    """Regions. Each replica gets the key's policy, tags, aliases and grants."""
    material: MaterialSettings | None = None
    """Key material to import. Permanent. Default: KMS makes it."""
    valid_to: Time | None = None
    """When imported material expires, at most 365 days ahead. Default: never."""
    adopt: Annotated[str, _held_to(key_arn)] | None = None
    """The ARN of an existing key to take over."""
    allow_replace: bool = False
    """Accepts an edit that makes a new key and schedules this one for deletion."""

    def own_policy(self, folder: Path) -> str | dict[str, Any] | None:
        if self.policy_file is None:
            return self.policy
        if self.policy is not None:
            raise Refusal("Both policy and policyFile are given. Keep one.")
        try:
            with (folder / self.policy_file).open("rb") as file:
                return policy_text(file.read(MAX_FILE_BYTES + 1))
        except OSError as error:
            raise Refusal(
                f"{self.policy_file!r} cannot be read: {error.strerror}. The path is relative to Pulumi.yaml."
            ) from None

    def stored_policy(self, config: Config, plan: KeyPlan, *added: dict[str, Any]) -> StoredPolicy:
        """With examples for what only a deployment knows."""
        access = KeyAccess(
            administrators=self.administrators,
            users=self.users,
            services=self.services,
            statements=(*self.statements, *added),
            policy=self.own_policy(config.folder),
            account_access=self.account_access,
            bypass_lockout=self.bypass_lockout_check,
        )
        return access.stored(aws_home(config), self.spec, plan.usage, plan.needs)

    def check_in_stack(self, at: StackContext) -> None:
        check_aws_tags(self.tags, at)
        self._check_claims(at)
        if not at.has_no_errors:
            return
        now, home = datetime.now(UTC), aws_home(at.config)
        plan = plan_key(self, now, has_grants=bool(self.grants))
        with at.checking():
            check_home(self, home)
        self._check_policy(at, plan)
        for name, grant in self.grants.items():
            with (at / "grants" / name).checking():
                kms_keys.grant_name(name)
                kms_keys.grant_operations(self.spec, plan.usage, grant.operations)
                kms_keys.check_grant_context(self.spec, grant.context_equals, grant.context_subset)
                for principal in filter(None, (grant.grantee, grant.retiring_principal)):
                    principal_arn(home.fill(principal), home.partition)
        if self.material and (material := at.config.secret(self.material.from_config)) is not None:
            with (at / "material").checking():
                kms_material.material(material, self.spec)
        if kms_material.has_expired(plan.valid_to, now):
            (at / "validTo").warn(
                f"{plan.valid_to} is in the past. A preview refuses it, unless it is deployed already."
            )

    def _check_policy(self, at: StackContext, plan: KeyPlan) -> None:
        given = self.given("policy_file", "policy", "statements")
        where = at / given[0] if given else at
        with where.checking():
            try:
                self.stored_policy(at.config, plan)
            except PolicyRefusal as refusal:
                for problem in refusal.problems:
                    where.refuse(problem)

    def _check_claims(self, at: StackContext) -> None:
        """Each is reported once, at the later of the two entries."""
        for entry, other in at.stack[KMS_KEYS].items():
            if entry >= at.entry:
                continue
            for alias in sorted(self._bare_aliases & other._bare_aliases):
                (at / "aliases").refuse(
                    f"The key {entry!r} has alias/{alias} too, and an alias leads to one key."
                )
            if self.adopt and self.adopt == other.adopt:
                (at / "adopt").refuse(f"The entry {entry!r} adopts this key too. Keep one.")

    @property
    def _bare_aliases(self) -> set[str]:
        return {alias.removeprefix("alias/") for alias in self.aliases or ()}


KMS_KEYS = entries(
    "kms_keys", KmsKeySettings, "AWS KMS keys, with their policies, aliases, replicas and grants."
)
