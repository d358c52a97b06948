"""The `postgres` section."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, Field

from keylatch.azure.access.settings import DirectoryPrincipal, Principal, resolve_principal
from keylatch.azure.base.spec import check_azure_tags
from keylatch.azure.dns.spec import DNS_ZONE_TYPE
from keylatch.azure.network.needs import SubnetNeed
from keylatch.azure.postgres import rules as postgres
from keylatch.azure.roles import WAYS_INTO_A_CLOSED_VAULT
from keylatch.azure.vault.needs import (
    ExistingObject,
    ImplicitIdentity,
    VaultNeed,
    check_encryption_key,
    encryption_need,
    resolve_object,
)
from keylatch.azure.vault.object_spec import SecretSettings
from keylatch.core.errors import Refusal
from keylatch.core.fields import Ref, arm_id_of
from keylatch.core.findings import KeyPath
from keylatch.core.references import ObjectKind, Reference
from keylatch.core.spec import Entry, Tags
from keylatch.rules.subnet_uses import POSTGRES
from keylatch.stack.model import Settings, StackContext, entries


class DatabaseSettings(Entry, Settings):
    """A database. Removing its entry drops it."""

    name: str | None = None
    """Its name on the server, which may hold underscores. Default: `renamedFrom`, or the entry's name."""
    charset: str = Field(default="UTF8", pattern=r"^\w+$")
    """Its encoding."""
    collation: str = Field(default="en_US.utf8", pattern=r"^[\w.@-]+$")
    """How it sorts text."""
    allow_replace: bool = False
    """Lets an edit go through that would otherwise be refused because it drops the database."""

    def fixed_name(self, entry: str) -> str:
        return self.name or self.first_name(entry)

    def check_in_stack(self, at: StackContext) -> None:
        with (at / "name" if self.name else at).checking():
            postgres.check_database(self.fixed_name(at.entry))


class BackupSettings(Settings):
    """Azure's own backups, from which a new server can be made as of any moment."""

    retention_days: int = Field(default=7, ge=7, le=35)
    """How far back."""
    geo_redundant: bool = False
    """Keeps a copy in the paired region. Fixed once the server exists."""


class PostgresSettings(Entry, Settings):
    """A PostgreSQL flexible server, reachable only from its network."""

    cloud = "azure"

    subnet: Ref
    """A subnet of /28 or larger that holds only such servers."""
    dns_zone: Annotated[str, arm_id_of(DNS_ZONE_TYPE)] | None = None
    """The ARM id of a hub's private DNS zone. Default: a zone of its own, linked to the network."""
    name: str | None = None
    """Its name in Azure, unique in the cloud. Default: the entry's name and a random suffix."""
    version: postgres.Version = 17
    """The major version. To change it, upgrade the server first."""
    sku: str = "Standard_B1ms"
    """Its size. B is burstable, D general purpose and E memory optimized."""
    storage_gb: postgres.StorageGb = 32
    """The least storage that it has. Storage never shrinks."""
    auto_grow: bool = True
    """Lets Azure add storage before the disk is full."""
    high_availability: postgres.HighAvailability | None = None
    """Where its standby runs. Default: there is none."""
    backups: BackupSettings = BackupSettings()
    """Default: seven days, in the server's region."""
    administrators: dict[str, Principal] = {}
    """Who signs in with Microsoft Entra, by the name of the role that each gets."""
    password: Ref | None = None
    """A generated secret that is the password of `login`. Default: the server takes no passwords."""
    login: Annotated[str, AfterValidator(postgres.check_login)] = "pgadmin"
    """The administrator who has the password. Fixed once it is set."""
    databases: dict[str, DatabaseSettings] = {}
    """Its databases, beside the built-in `postgres`."""
    parameters: dict[str, bool | int | float | str] = {}
    """Server parameters, such as `azure.extensions`. Some take effect only after a restart."""
    encryption_key: Ref | None = None
    """The key that encrypts its data and backups. Whether there is one is fixed once the server exists."""
    identity: Ref | None = None
    """Who reaches `encryptionKey`. Default: an identity of the server's own."""
    allow_replace: bool = False
    """Lets an edit go through that would otherwise be refused because it starts an empty server."""
    tags: Tags = {}
    """Added to the stack's tags."""

    def fixed_name(self, entry: str) -> str | None:
        return self.name

    def subnet_needs(self, path: KeyPath) -> Iterable[SubnetNeed]:
        addresses = postgres.addresses_for(self.high_availability)
        yield SubnetNeed(self.subnet, POSTGRES, (*path, "subnet"), f"the server {path[-1]}", addresses)

    def vault_needs(self, path: KeyPath) -> Iterable[VaultNeed]:
        if self.encryption_key:
            who, needs = self.identity or ImplicitIdentity(path), postgres.POSTGRES_KEY_NEEDS
            yield encryption_need(who, self.encryption_key, needs, (*path, "encryptionKey"))

    def check_in_stack(self, at: StackContext) -> None:
        check_azure_tags(self.tags, at / "tags", marks=1 if self.password else 0)
        if not (at / "name").failed_validation:
            with (at if self.name is None else at / "name").checking():
                postgres.SERVER.check_entry(at.entry, self.name)
        with (at / "sku").checking():
            postgres.tier_of(self.sku)
            if self.high_availability:
                postgres.check_standby(self.sku)
        for parameter in self.parameters:
            with (at / "parameters" / parameter).checking():
                postgres.PARAMETER.check(parameter)
        self._check_encryption(at)
        self._check_sign_in(at)

    def _check_encryption(self, at: StackContext) -> None:
        if self.encryption_key:
            check_encryption_key(self.encryption_key, postgres.POSTGRES_KEY_NEEDS, at / "encryptionKey")
        elif self.identity and at.has_no_errors:
            (at / "identity").refuse("This serves only to reach an `encryptionKey`. Add one, or remove this.")
        if self.backups.geo_redundant:
            with (at / "backups" / "geoRedundant").checking():
                postgres.check_geo_backups(encrypted_with_key=self.encryption_key is not None)

    def _check_sign_in(self, at: StackContext) -> None:
        if (at / "administrators").has_no_errors and (at / "password").has_no_errors:
            with at.checking():
                postgres.check_way_in(administrators=bool(self.administrators), password=bool(self.password))
            if not self.password and self.given("login"):
                (at / "login").refuse("A login needs a `password`. Add one, or remove this.")
        for role, who in self.administrators.items():
            with (at / "administrators" / role).checking():
                resolve_principal(at.stack, who)
        principals = {
            role: who.id if isinstance(who, DirectoryPrincipal) else str(who).lower()
            for role, who in self.administrators.items()
        }
        for role, problem in postgres.role_problems(principals, self.login if self.password else None):
            (at / "administrators" / role).refuse(problem)
        if self.password:
            with (at / "password").checking():
                _check_password(self.password, at / "password")


def _check_password(reference: Reference, at: StackContext) -> None:
    secret = resolve_object(at.stack, reference, ObjectKind.SECRET)
    if isinstance(secret, ExistingObject):
        if secret.version:
            raise Refusal("The server follows the secret's latest version. Remove the version.")
        return
    assert isinstance(secret.settings, SecretSettings)
    if secret.settings.from_config:
        raise Refusal(
            f"{str(reference)!r} comes from config, so its value is in state. Give it `generate` instead."
        )
    if secret.vault_settings.shuts_out_the_deployer:
        raise Refusal(f"{postgres.PASSWORD_OUT_OF_REACH} {WAYS_INTO_A_CLOSED_VAULT}")
    if not secret.settings.enabled:
        raise Refusal(f"{str(reference)!r} is disabled, so it cannot be read. Enable it.")
    if recipe := secret.settings.generate:
        for problem in postgres.recipe_problems(recipe.length, recipe.characters):
            at.refuse(f"{str(reference)!r} cannot be the password. {problem}")


SERVERS = entries("postgres", PostgresSettings, "PostgreSQL flexible servers.")
