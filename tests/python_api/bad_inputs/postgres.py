"""PostgreSQL servers."""

from keylatch import azure
from tests.support.bad_inputs import Bad
from tests.support.postgres import DBAS, NETWORK, server_subnet

TEAM = azure.Principal.of(DBAS["id"], "Group")
VERSION = "0" * 32
VAULT = {"keys": {"data": {}}, "secrets": {"hex": {"generate": {"characters": "hex"}}}}


def server(settings, in_file, arguments, in_python=None):
    """`arguments` gets a vault that is like the file's."""

    def python(group):
        vault = azure.KeyVault("app", resource_group=group)
        vault.add_key("data")
        vault.add_secret("hex", generate=azure.Generate(characters="hex"))
        usual = {"subnet": server_subnet(group), "administrators": {"dbas": TEAM}}
        azure.Postgres("main", resource_group=group, **usual | arguments(vault))

    main = {"subnet": "data", "administrators": {"dbas": DBAS}} | settings
    file = {"network": NETWORK, "vaults": {"app": VAULT}, "postgres": {"main": main}}
    return Bad(file, in_file, python, in_python or in_file)


ROWS = {
    "an old version": server({"version": 11}, "11 is not allowed", lambda _: {"version": 11}),
    "a size that Azure does not sell": server(
        {"storageGb": 100}, "100 is not allowed", lambda _: {"storage_gb": 100}
    ),
    "a standby in another case": server(
        {"highAvailability": "SameZone"},
        "Did you mean 'sameZone'?",
        lambda _: {"high_availability": "SameZone"},
    ),
    "a burstable server with a standby": server(
        {"highAvailability": "sameZone"},
        "sku\n    Standard_B1ms is burstable",
        lambda _: {"high_availability": "sameZone"},
        "sku: Standard_B1ms is burstable",
    ),
    "backups for too long": server(
        {"backups": {"retentionDays": 36}},
        "backups.retentionDays\n    36 is not allowed",
        lambda _: {"backup_retention_days": 36},
        "backup_retention_days: 36 is not allowed",
    ),
    "geo-redundant backups with a key": server(
        {"backups": {"geoRedundant": True}, "encryptionKey": "app/data"},
        "backups.geoRedundant\n    With an encryption key",
        lambda vault: {"geo_redundant_backups": True, "encryption_key": vault.key("data")},
        "geo_redundant_backups: With an encryption key",
    ),
    "nobody to sign in": server(
        {"administrators": {}}, "Nobody could sign in", lambda _: {"administrators": {}}
    ),
    "a login without a password": server(
        {"login": "owner"}, "A login needs a `password`", lambda _: {"login": "owner"}
    ),
    "one administrator twice": server(
        {"administrators": {"a": DBAS, "b": DBAS}},
        "'a' and 'b' are one principal",
        lambda _: {"administrators": {"a": TEAM, "b": TEAM}},
    ),
    "a key as the password": server(
        {"password": "app/data"},
        "is a key. Name a secret here",
        lambda vault: {"password": vault.key("data")},
        "password: This must be an object of the type VaultSecret",
    ),
    "a password that Azure would reject": server(
        {"password": "app/hex"}, "hex has two", lambda vault: {"password": vault.secret("hex")}
    ),
    "one version of another team's secret": server(
        {"password": f"https://shared.vault.azure.net/secrets/db/{VERSION}"},
        "Remove the version",
        lambda _: {"password": azure.ExistingVault("shared", vault="shared").secret("db", VERSION)},
    ),
    "two databases of one name": server(
        {"databases": {"a": {}, "b": {"name": "a"}}},
        "'b' and 'a' are both named 'a'",
        lambda _: {"databases": {"a": azure.DatabaseArgs(), "b": azure.DatabaseArgs(name="a")}},
    ),
    "a parameter's name": server(
        {"parameters": {"a/b": 1}}, "is not a valid server parameter", lambda _: {"parameters": {"a/b": 1}}
    ),
}
