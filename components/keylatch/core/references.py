"""The ways to name a thing: by its entry in the stack file, or by the id of one that exists."""

import re
from dataclasses import dataclass
from enum import StrEnum

from keylatch.core import names
from keylatch.core.arns import Arn
from keylatch.core.azure_clouds import CLOUDS
from keylatch.core.errors import Refusal


class ObjectKind(StrEnum):
    """The values are the path segments in an object's URL and ARM id."""

    KEY = "keys"
    SECRET = "secrets"
    CERTIFICATE = "certificates"

    @property
    def noun(self) -> str:
        return self.value.removesuffix("s")


_ARM_ID = re.compile(
    rf"/subscriptions/(?P<subscription>{names.GUID.pattern})/resourceGroups/(?P<group>[\w().-]+)"
    r"(?:/providers/(?P<namespace>[\w.]+)(?P<rest>(?:/[\w.-]+/[\w().-]+)+))?/?",
    re.IGNORECASE,
)
_OBJECT_URL = re.compile(
    r"https://(?P<vault>[a-z0-9-]{3,24})\.(?P<suffix>[a-z.]+)(?::443)?"
    rf"/(?P<kind>{'|'.join(ObjectKind)})/(?P<name>{names.VAULT_OBJECT.pattern})"
    r"(?:/(?P<version>[0-9a-f]{32}))?/?",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class Local:
    """Something in this stack file: `web`, `app/containers` or `app/keys/containers`."""

    parts: tuple[str, ...]

    def __str__(self) -> str:
        return "/".join(self.parts)


@dataclass(frozen=True)
class ArmId:
    subscription: str
    resource_group: str
    namespace: str = ""
    types: tuple[str, ...] = ()
    names: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "ArmId":
        found = _ARM_ID.fullmatch(text)
        if not found:
            raise Refusal(
                f"{names.shown(text)} is not a valid ARM id. "
                "Write /subscriptions/GUID/resourceGroups/GROUP/providers/NAMESPACE/TYPE/NAME."
            )
        rest = (found["rest"] or "").split("/")[1:]
        types, own_names = tuple(rest[::2]), tuple(rest[1::2])
        return cls(found["subscription"].lower(), found["group"], found["namespace"] or "", types, own_names)

    @classmethod
    def split(cls, text: str) -> "ArmId":
        """For an id that Azure returned: unlike `parse`, it checks nothing and keeps the case."""
        segments = text.strip("/").split("/")
        subscription, group, namespace = [*segments[1:6:2], "", "", ""][:3]
        return cls(subscription, group, namespace, tuple(segments[6::2]), tuple(segments[7::2]))

    def __str__(self) -> str:
        group = f"/subscriptions/{self.subscription}/resourceGroups/{self.resource_group}"
        rest = "".join(f"/{kind}/{name}" for kind, name in zip(self.types, self.names, strict=True))
        return f"{group}/providers/{self.namespace}{rest}" if rest else group

    @property
    def type(self) -> str:
        return "/".join((self.namespace, *self.types)) if self.types else RESOURCE_GROUP_TYPE

    @property
    def name(self) -> str:
        return self.names[-1] if self.names else self.resource_group

    @property
    def parent(self) -> "ArmId":
        return ArmId(self.subscription, self.resource_group, self.namespace, self.types[:-1], self.names[:-1])

    def is_a(self, arm_type: str) -> bool:
        return self.type.lower() == arm_type.lower()

    def require(self, arm_type: str) -> "ArmId":
        if not self.is_a(arm_type):
            raise Refusal(f"{str(self)!r} is of the type {self.type}. Give the id of a {arm_type}.")
        return self


RESOURCE_GROUP_TYPE = "Microsoft.Resources/resourceGroups"
IDENTITY_TYPE = "Microsoft.ManagedIdentity/userAssignedIdentities"
SUBNET_TYPE = "Microsoft.Network/virtualNetworks/subnets"
VAULT_TYPE = "Microsoft.KeyVault/vaults"


@dataclass(frozen=True)
class ObjectUrl:
    """The URL of a key, secret or certificate."""

    vault: str
    suffix: str
    kind: ObjectKind
    name: str
    version: str | None = None

    @classmethod
    def parse(cls, text: str) -> "ObjectUrl":
        found = _OBJECT_URL.fullmatch(text)
        suffixes = [cloud.vault_suffix for cloud in CLOUDS]
        if not found or found["suffix"].lower() not in suffixes:
            # The URL is not shown, since another kind of URL may contain a token.
            raise Refusal(
                "This is not the URL of a key, secret or certificate. Write https://VAULT.SUFFIX/keys/NAME, "
                f"with or without /VERSION, where SUFFIX is one of: {', '.join(suffixes)}."
            )
        kind = ObjectKind(found["kind"].lower())
        return cls(found["vault"].lower(), found["suffix"].lower(), kind, found["name"], found["version"])

    @property
    def vault_url(self) -> str:
        return f"https://{self.vault}.{self.suffix}/"

    def __str__(self) -> str:
        return self.vault_url + "/".join(filter(None, (self.kind, self.name, self.version)))


@dataclass(frozen=True)
class Reference:
    target: Local | ArmId | ObjectUrl | Arn
    external: bool = False
    """Its owner makes the grants, and the stack only waits for them."""

    def __str__(self) -> str:
        return str(self.target)


def parse_reference(typed: object) -> Reference:
    """Takes text, or `{id: text, grants: external}`."""
    if isinstance(typed, Reference):
        return typed
    if not isinstance(typed, dict):
        return Reference(_target(typed))
    for key in sorted(typed.keys() - {"id", "grants"}):
        raise Refusal(f"A reference has no key {names.shown(key)}. {names.choices(key, ['id', 'grants'])}")
    if typed.get("grants", "external") != "external":
        raise Refusal(f"`grants` is {names.shown(typed['grants'])}. Write `external`, or leave it out.")
    reference = Reference(_target(typed.get("id")), external="grants" in typed)
    if reference.external and isinstance(reference.target, Local):
        raise Refusal(
            f"{str(reference)!r} belongs to this stack, so nobody else grants access to it. "
            "Remove `grants: external`."
        )
    return reference


def _target(text: object) -> Local | ArmId | ObjectUrl | Arn:
    ways = "Write an entry's name (in quotes if it is a number), VAULT/OBJECT, an ARM id, a URL or an ARN."
    if not isinstance(text, str):
        raise Refusal(f"A reference is text, or {{id: TEXT, grants: external}}. {ways}")
    if text.lower().startswith(("/", "subscriptions/")) and text.count("/") > 2:
        return ArmId.parse(text)
    if "://" in text:
        return ObjectUrl.parse(text)
    if text.startswith("arn:"):
        return Arn.parse(text)
    if not re.fullmatch(r"[\w.-]+(/[\w.-]+){0,2}", text):
        raise Refusal(f"{names.shown(text)} is not a valid reference. {ways}")
    return Local(tuple(text.split("/")))
