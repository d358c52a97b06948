"""What is written to a server once it is ready. Each write waits for all before it."""

from collections.abc import Mapping
from typing import Any

import pulumi
from pulumi_azure_native import dbforpostgresql

from keylatch.azure.access.principal import Principal
from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.postgres.args import PostgresArgs
from keylatch.azure.postgres.facts import DATABASE
from keylatch.azure.postgres.rules import parameter_text
from keylatch.azure.postgres.spec import DatabaseArgs
from keylatch.azure.postgres.wire import POSTGRES_PASSWORD
from keylatch.azure.vault.base import VaultSecret
from keylatch.core.component import Component
from keylatch.core.guard import Guard
from keylatch.core.resources import Gate, PluginResource, unprotected


class ServerContents:
    def __init__(
        self, owner: Component, args: PostgresArgs, server: dbforpostgresql.Server, ready: Gate
    ) -> None:
        self._owner, self._args, self._server = owner, args, server
        self._prefix, self._plugin = owner.pulumi_resource_name, azure_plugin(owner)
        self.written: list[pulumi.Resource] = [ready]

    def set_password(self, secret: VaultSecret, at_server: Mapping[str, Any]) -> None:
        inputs = {
            **at_server,
            "login": self._args.login,
            "vault_id": secret.vault.id,
            "vault_uri": secret.vault.uri,
            "secret_name": secret.name,
            "secret_version": secret.version if secret.args else None,
        }
        options = unprotected(self._owner.child_options(*self.written, provider=self._plugin))
        self.written.append(PluginResource(POSTGRES_PASSWORD, f"{self._prefix}/password", inputs, options))

    def set_parameter(self, name: str, value: pulumi.Input[str | float | bool]) -> None:
        given: pulumi.Output[Any] = pulumi.Output.from_input(value)
        self.written.append(
            dbforpostgresql.Configuration(
                f"{self._prefix}/parameters/{name}",
                configuration_name=name,
                resource_group_name=self._args.resource_group.name,
                server_name=self._server.name,
                source="user-override",
                value=given.apply(parameter_text),
                opts=unprotected(self._owner.child_options(*self.written)),
            )
        )

    def add_administrator(self, role: str, principal: Principal) -> None:
        """Never protected: taking someone's access away must always work."""
        self.written.append(
            dbforpostgresql.AdministratorsMicrosoftEntra(
                f"{self._prefix}/administrators/{role}",
                object_id=principal.object_id,
                resource_group_name=self._args.resource_group.name,
                server_name=self._server.name,
                principal_name=role,
                principal_type=principal.type,
                tenant_id=self._plugin.selector("tenant_id"),
                opts=unprotected(self._owner.child_options(*self.written)),
            )
        )

    def add_database(self, entry: str, args: DatabaseArgs) -> dbforpostgresql.Database:
        prefix = f"{self._prefix}/databases/"
        known = self._owner.child_names(DATABASE, prefix, entry, args.renamed_from, databaseName=args.name)
        name = args.name or known.first
        guard = Guard(
            self._owner,
            prefix + known.name,
            deployed_id=self._owner.deployed_id(prefix + known.name, DATABASE),
            subject=f"the database {entry} of the server {self._owner.entry}",
            loss="It would be dropped, with all its tables.",
            identifying={"name": name, "charset": args.charset, "collation": args.collation},
            allow_replace=args.allow_replace,
            provider=self._plugin,
        )
        database = dbforpostgresql.Database(
            prefix + known.name,
            database_name=name,
            resource_group_name=self._args.resource_group.name,
            server_name=self._server.name,
            charset=args.charset,
            collation=args.collation,
            opts=guard.options(*self.written).merge(
                pulumi.ResourceOptions(
                    replace_on_changes=["charset", "collation"], delete_before_replace=True
                )
            ),
        )
        self.written.append(database)
        return database
