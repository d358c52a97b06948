"""The `postgres` section."""

from keylatch.azure.dns.component import ExistingDnsZone
from keylatch.azure.identity.section import IdentitiesSection
from keylatch.azure.network.section import NetworkSection
from keylatch.azure.postgres.args import PostgresArgs
from keylatch.azure.postgres.component import Postgres
from keylatch.azure.postgres.spec import SERVERS, PostgresSettings
from keylatch.azure.resource_group.section import placed
from keylatch.azure.vault.base import VaultObject
from keylatch.azure.vault.section import VaultsSection
from keylatch.core.references import ArmId, ObjectKind, Reference
from keylatch.stack.section import Existing, Section, Sections, entry_options


class PostgresSection(Section):
    key = SERVERS
    built: dict[str, Postgres]

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self._hub_zones = Existing(self.stack, lambda name, zone_id, _: ExistingDnsZone(name, zone_id))
        self.built = {entry: self._create(entry, each) for entry, each in self.stack[SERVERS].items()}

    def outputs(self) -> object:
        return {entry: _outputs(server) for entry, server in self.built.items()}

    def _create(self, entry: str, settings: PostgresSettings) -> Postgres:
        section = self.sections.section
        identities = section(IdentitiesSection)
        args = PostgresArgs.from_settings(
            settings,
            **placed(self.sections, settings.tags),
            subnet=section(NetworkSection).subnet(settings.subnet),
            dns_zone=self._hub_zones.get(ArmId.parse(settings.dns_zone)) if settings.dns_zone else None,
            backup_retention_days=settings.backups.retention_days,
            geo_redundant_backups=settings.backups.geo_redundant,
            administrators={role: identities.identity(who) for role, who in settings.administrators.items()},
            password=self._object(settings.password, ObjectKind.SECRET),
            encryption_key=self._object(settings.encryption_key, ObjectKind.KEY),
            identity=identities.managed(settings.identity) if settings.identity else None,
        )
        return Postgres(entry, args, entry_options(self.stack))

    def _object(self, reference: Reference | None, kind: ObjectKind) -> VaultObject | None:
        return self.sections.section(VaultsSection).object(reference, kind) if reference else None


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
