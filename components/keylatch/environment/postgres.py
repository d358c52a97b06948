"""The `postgres` section."""

from keylatch.azure.postgres import DatabaseArgs, Postgres, PostgresArgs
from keylatch.azure.private_dns_zone import ExistingDnsZone
from keylatch.azure.vault import VaultObject
from keylatch.environment.context import Environment, Section
from keylatch.environment.existing import Existing
from keylatch.environment.identities import IdentitiesSection
from keylatch.environment.network import NetworkSection
from keylatch.environment.options import entry_options, entry_tags
from keylatch.environment.resource_group import ResourceGroupSection
from keylatch.environment.vaults import VaultsSection
from keylatch.rules.references import ArmId, Reference
from keylatch.rules.vault_access import ObjectKind
from keylatch.settings.postgres import PostgresSettings


class PostgresSection(Section):
    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        self._hub_zones = Existing(self.stack, lambda name, zone_id, _: ExistingDnsZone(name, zone_id))
        self.servers = {entry: self._create(entry, each) for entry, each in self.stack.postgres.items()}

    def outputs(self) -> object:
        return {entry: _outputs(server) for entry, server in self.servers.items()}

    def _create(self, entry: str, settings: PostgresSettings) -> Postgres:
        section = self.environment.section
        identities = section(IdentitiesSection)
        args = PostgresArgs(
            resource_group=section(ResourceGroupSection).group,
            subnet=section(NetworkSection).subnet(settings.subnet),
            dns_zone=self._hub_zones.get(ArmId.parse(settings.dns_zone)) if settings.dns_zone else None,
            name=settings.name,
            version=settings.version,
            sku=settings.sku,
            storage_gb=settings.storage_gb,
            auto_grow=settings.auto_grow,
            high_availability=settings.high_availability,
            backup_retention_days=settings.backups.retention_days,
            geo_redundant_backups=settings.backups.geo_redundant,
            administrators={role: identities.identity(who) for role, who in settings.administrators.items()},
            password=self._object(settings.password, ObjectKind.SECRET),
            login=settings.login,
            databases={name: DatabaseArgs(**dict(each)) for name, each in settings.databases.items()},
            parameters=settings.parameters,
            encryption_key=self._object(settings.encryption_key, ObjectKind.KEY),
            identity=identities.managed(settings.identity) if settings.identity else None,
            renamed_from=settings.renamed_from,
            allow_replace=settings.allow_replace,
            tags=entry_tags(self.stack, settings.tags),
        )
        return Postgres(entry, args, entry_options(self.stack))

    def _object(self, reference: Reference | None, kind: ObjectKind) -> VaultObject | None:
        return self.environment.section(VaultsSection).object(reference, kind) if reference else None


def _outputs(server: Postgres) -> dict[str, object]:
    outputs: dict[str, object] = {
        "id": server.id,
        "name": server.name,
        "host": server.host,
        "port": server.port,
        "databases": {entry: database.name for entry, database in server.databases.items()},
    }
    if secret := server.args.password:
        outputs |= {"login": server.args.login, "passwordSecret": secret.versionless_id}
    return outputs
