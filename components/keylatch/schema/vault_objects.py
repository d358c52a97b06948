"""The properties of a vault's keys, secrets and certificates."""

from datetime import datetime
from typing import Literal, TypeVar

from pydantic import Field, SecretStr

from keylatch.rules.vault_keys import DEFAULT_CURVE, DEFAULT_SIZE, KeyType
from keylatch.schema.base import Properties, ResourceType, State
from keylatch.schema.vaults import AtVault

Characters = Literal["alphanumeric", "symbols", "hex"]


class VaultObjectInputs(AtVault):
    name: str
    enabled: bool = True
    disables_every_version: bool = False
    """Set with `enabled: false`. State without it is from a release that left older versions enabled."""
    tags: dict[str, str] = Field(default_factory=dict)
    expires: datetime | None = None
    not_before: datetime | None = None
    revision: str = ""
    adopt: bool = False
    allow_replace: bool = False


ObjectInputsT = TypeVar("ObjectInputsT", bound=VaultObjectInputs)


class VaultObjectState(State):
    version: str
    instance: str
    """This resource's token among the object's ownership tags."""
    kept_value_hash: str = ""
    """Of a secret's configured value that `generate` has kept, so that undoing the edit writes nothing."""


class Rotation(Properties):
    """When Key Vault makes a new version of a key by itself."""

    after_days: int | None = None
    before_expiry_days: int | None = None
    expires_after_days: int | None = None
    notify_before_expiry_days: int | None = None


class VaultKeyInputs(VaultObjectInputs):
    key_type: KeyType
    size: int | None = None
    curve: str | None = None
    operations: list[str]
    rotation: Rotation | None = None


class Generate(Properties):
    """A random value that the plugin makes and sends to the vault alone."""

    length: int = 32
    characters: Characters = "alphanumeric"


class VaultSecretInputs(VaultObjectInputs):
    value: SecretStr | None = None
    generate: Generate | None = None
    content_type: str | None = None


class SelfSigned(Properties):
    """A certificate that Key Vault issues itself. The subject defaults to the first DNS name."""

    dns_names: list[str] = Field(default_factory=list)
    subject: str | None = None
    validity_months: int = 12
    key_type: Literal["RSA", "EC"] = "RSA"
    key_size: int = DEFAULT_SIZE
    curve: str = DEFAULT_CURVE
    format: Literal["pem", "pkcs12"] = "pem"
    auto_renew: bool = True


class VaultCertificateInputs(VaultObjectInputs):
    self_signed: SelfSigned | None = None
    value: SecretStr | None = None
    password: SecretStr | None = None


VAULT_KEY = ResourceType("keylatch:azure:VaultKey", VaultKeyInputs, VaultObjectState)
VAULT_SECRET = ResourceType(
    "keylatch:azure:VaultSecret", VaultSecretInputs, VaultObjectState, secret_outputs=("kept_value_hash",)
)
VAULT_CERTIFICATE = ResourceType("keylatch:azure:VaultCertificate", VaultCertificateInputs, VaultObjectState)


class VaultKeyVersionInputs(Properties):
    key_id: str
    """The key's ARM id."""


class VaultKeyVersionState(State):
    version: str


VAULT_KEY_VERSION = ResourceType(
    "keylatch:azure:VaultKeyVersion", VaultKeyVersionInputs, VaultKeyVersionState
)
