"""The arguments of a `Postgres`."""

from keylatch.azure.access.principal import GranteeField, Principal, principal_of
from keylatch.azure.dns.component import DnsZone
from keylatch.azure.identity.component import ExistingIdentity, ManagedIdentity
from keylatch.azure.network.subnet import Subnet
from keylatch.azure.postgres.spec import (
    LATEST_VERSION_ONLY,
    Backups,
    PostgresSpec,
    RetentionDays,
    check_password,
)
from keylatch.azure.resource_group.component import PlacedArgs
from keylatch.azure.vault.base import VaultKey, VaultSecret
from keylatch.azure.vault.component import KeyVault
from keylatch.core.spec import ByName, OrOutput
from keylatch.core.validation import ValidationContext


class PostgresArgs(PostgresSpec, PlacedArgs):
    python_spellings = {"backups.geoRedundant": "geo_redundant_backups"}

    subnet: Subnet
    dns_zone: DnsZone | None = None
    administrators: ByName[GranteeField] = {}
    password: VaultSecret | None = None
    encryption_key: VaultKey | None = None
    identity: ManagedIdentity | ExistingIdentity | None = None
    backup_retention_days: OrOutput[RetentionDays] = Backups().retention_days
    """The stack file's `backups.retentionDays`."""
    geo_redundant_backups: bool = Backups().geo_redundant
    """The stack file's `backups.geoRedundant`."""

    def check(self, at: ValidationContext) -> None:
        super().check(at)
        if self.geo_redundant_backups:
            self._check_geo_redundancy(at / "geoRedundantBackups")
        secret = self.password
        if secret and secret.args and isinstance(secret.vault, KeyVault):
            check_password(secret.args, secret.vault.args, at / "password")
        elif secret and secret.is_pinned:
            (at / "password").refuse(LATEST_VERSION_ONLY)
        # The plan keeps each administrator's role under the principal's name.
        by_name: dict[str, Principal] = {}
        for role, who in self.administrators.items():
            principal = principal_of(who)
            if by_name.setdefault(principal.name, principal) != principal:
                (at / "administrators" / role).refuse(
                    f"Two administrators have the name {principal.name!r}. Pass `Principal(name, id)`."
                )
