"""What a `Postgres` is made from, and what is refused before anything is built."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pulumi

from keylatch.azure.access.principal import Identity
from keylatch.azure.dns.component import DnsZone
from keylatch.azure.identity.component import ExistingIdentity, ManagedIdentity
from keylatch.azure.network.subnet import Subnet
from keylatch.azure.postgres import rules as postgres
from keylatch.azure.resource_group.component import ResourceGroup
from keylatch.azure.roles import WAYS_INTO_A_CLOSED_VAULT
from keylatch.azure.vault.base import VaultObject
from keylatch.azure.vault.component import KeyVault
from keylatch.azure.vault.object_args import SecretArgs
from keylatch.core.errors import Refusal
from keylatch.core.references import ObjectKind
from keylatch.core.spec import Tags


@dataclass(frozen=True, kw_only=True)
class DatabaseArgs:
    name: str | None = None
    """Its name on the server. Defaults to the name that it was first declared under."""
    charset: str = "UTF8"
    collation: str = "en_US.utf8"
    renamed_from: str | None = None
    allow_replace: bool = False

    def name_on_server(self, entry: str) -> str:
        return self.name or self.renamed_from or entry


@dataclass(frozen=True, kw_only=True)
class PostgresArgs:
    resource_group: ResourceGroup
    subnet: Subnet
    """One that was planned for `POSTGRES`. The server has no public address."""
    dns_zone: DnsZone | None = None
    """Defaults to a zone of the server's own, linked to the subnet's network."""
    name: str | None = None
    """Unique in the cloud. Defaults to the component's name with a random suffix."""
    version: postgres.Version = 17
    sku: str = "Standard_B1ms"
    storage_gb: postgres.StorageGb = 32
    """The least that the server has. Storage never shrinks."""
    auto_grow: pulumi.Input[bool] = True
    high_availability: postgres.HighAvailability | None = None
    backup_retention_days: pulumi.Input[int] = 7
    geo_redundant_backups: bool = False
    """Fixed once the server exists."""
    administrators: Mapping[str, Identity] = field(default_factory=dict)
    """Who signs in with Microsoft Entra, by the name of the role that each gets."""
    password: VaultObject | None = None
    """The secret that holds the password of `login`. Without one, the server takes no passwords."""
    login: str = "pgadmin"
    databases: Mapping[str, DatabaseArgs] = field(default_factory=dict)
    parameters: Mapping[str, str | float | bool] = field(default_factory=dict)
    encryption_key: VaultObject | None = None
    """The server follows its rotation. Whether there is one is fixed once the server exists."""
    identity: ManagedIdentity | ExistingIdentity | None = None
    """Who reaches `encryption_key`. Defaults to an identity of the server's own."""
    renamed_from: str | None = None
    """The name that it was first deployed under."""
    allow_replace: bool = False
    tags: Tags | None = None


def check_postgres(name: str, args: PostgresArgs) -> None:
    postgres.SERVER.check_entry(name, args.name)
    postgres.tier_of(args.sku)
    if args.high_availability:
        postgres.check_standby(args.sku)
    if args.geo_redundant_backups:
        postgres.check_geo_backups(encrypted_with_key=args.encryption_key is not None)
    if args.identity is not None and args.encryption_key is None:
        raise Refusal("`identity` serves only to reach an `encryption_key`. Add one, or leave it out.")
    for entry, database in args.databases.items():
        postgres.check_database(database.name_on_server(entry))
    for parameter in args.parameters:
        postgres.PARAMETER.check(parameter)

    postgres.check_way_in(administrators=bool(args.administrators), password=args.password is not None)
    principals = {role: who.principal.name for role, who in args.administrators.items()}
    for _, problem in postgres.role_problems(principals, args.login if args.password else None):
        raise Refusal(problem)
    if args.password is not None:
        postgres.check_login(args.login)
        _check_password(args.password)


def _check_password(secret: VaultObject) -> None:
    if secret.kind is not ObjectKind.SECRET:
        raise Refusal(f"Its `password` is a {secret.kind.noun}. Use `vault.secret(...)`.")
    if isinstance(secret.vault, KeyVault) and secret.vault.args.shuts_out_the_deployer:
        raise Refusal(f"{postgres.PASSWORD_OUT_OF_REACH} {WAYS_INTO_A_CLOSED_VAULT}")
    if not isinstance(secret.args, SecretArgs):
        return
    if (recipe := secret.args.generate) is None:
        raise Refusal(f"The value of the secret {secret.name} is kept in state. Have it generated instead.")
    for problem in postgres.recipe_problems(recipe.length, recipe.characters):
        raise Refusal(f"The secret {secret.name} cannot be its password. {problem}")
