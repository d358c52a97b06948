"""The properties of the gates and steps around a vault."""

from typing import Any, Literal

from pydantic import Field

from keylatch.rules.vault_access import ObjectKind
from keylatch.schema.base import FunctionType, GateState, Properties, ResourceType, State
from keylatch.schema.grants import CreatorGrantState


class AtVault(Properties):
    vault_id: str
    vault_uri: str


VAULT_NAME_GATE = ResourceType("keylatch:azure:VaultNameGate", AtVault, GateState)


class VaultDeployerGateInputs(AtVault):
    kinds: list[ObjectKind]
    through_group: bool
    """A group is among the deployers, so a caller with no grant of its own may still be one."""
    watched: list[str]
    """Changes when a deployer's grant or the firewall does."""


VAULT_DEPLOYER_GATE = ResourceType("keylatch:azure:VaultDeployerGate", VaultDeployerGateInputs, GateState)


class VaultCreatorGrantInputs(Properties):
    vault_id: str
    rbac: bool
    wanted: bool
    """False when the stack lists its deployers."""
    policy_holders: list[str]
    """Principals whose one access policy the stack declares, which this grant must leave alone."""
    operators: list[str] = Field(default_factory=list)
    """Principals to whom the stack assigns Secrets Officer, which Azure would refuse this grant as well."""
    deployers: list[str] = Field(default_factory=list)
    """With access policies: those who are listed."""
    through_group: bool = False
    """A group is among `deployers`."""
    exclusive: bool = False
    """The vault has `exclusiveAccess`. Without it, a refresh of this grant warns of roles given by hand."""


VAULT_CREATOR_GRANT = ResourceType(
    "keylatch:azure:VaultCreatorGrant", VaultCreatorGrantInputs, CreatorGrantState
)


class VaultNameClaimInputs(Properties):
    vault_name: str
    location: str
    resource_group: str
    recover: bool
    watched: str
    """Changes with the vault's settings, so that a later update is not sent as a recovery."""
    retention_days: int | None = None
    purge_protection: bool | None = None
    """Both are given with `recover`, since a vault comes back with its own and Azure changes neither."""


class VaultNameClaimState(State):
    create_mode: Literal["default", "recover"]
    deleted_at: str = ""
    """When the vault that it last set out to recover was deleted. That tells one recovery from the next."""


VAULT_NAME_CLAIM = ResourceType("keylatch:azure:VaultNameClaim", VaultNameClaimInputs, VaultNameClaimState)


class VaultRecoveryInputs(Properties):
    vault_id: str
    deleted_at: str = ""
    """From the name's claim. Empty if it has recovered nothing."""
    properties: dict[str, Any]
    """The vault's, as ARM takes them."""
    tags: dict[str, str] = Field(default_factory=dict)


VAULT_RECOVERY = ResourceType("keylatch:azure:VaultRecovery", VaultRecoveryInputs, State)


class FindVaultArguments(Properties):
    vault: str
    """An ARM id, or a vault's name."""


class FoundVault(Properties):
    id: str
    name: str
    uri: str
    location: str
    tenant_id: str
    rbac: bool
    purge_protection: bool
    open_to_all_networks: bool
    admits_trusted_services: bool


FIND_VAULT = FunctionType("keylatch:azure:findVault", FindVaultArguments, FoundVault)
