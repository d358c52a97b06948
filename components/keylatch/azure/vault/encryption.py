"""What every `encryption_key` takes: a key that can serve, an identity, the narrowest grant and its gate."""

from datetime import UTC, datetime

import pulumi

from keylatch.azure.access.principal import Identity
from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.vault.base import ObjectGrant, Vault, VaultObject
from keylatch.azure.vault.component import KeyVault
from keylatch.azure.vault.encryption_keys import KeyFacts, KeyNeeds, VaultFacts, key_problems, vault_problems
from keylatch.azure.vault.existing import ExistingVault
from keylatch.azure.vault.object_args import KeyArgs
from keylatch.azure.vault.wire import FIND_KEY, FindKeyArguments
from keylatch.core.references import ObjectKind
from keylatch.core.resources import look_up


def grant_encryption(
    key: VaultObject, identity: Identity, needs: KeyNeeds, *, protect: bool = False
) -> ObjectGrant:
    check_encryption_key(key, needs)
    return key.grant(identity, needs.intent, protect=protect)


def check_encryption_key(key: VaultObject, needs: KeyNeeds) -> None:
    """Refuses at preview what the service would reject, often with no more than a 500."""
    if key.kind is ObjectKind.KEY:
        problems = [*vault_problems(_vault_facts(key.vault), needs), *key_problems(_key_facts(key), needs)]
    else:
        problems = [f"It is a {key.kind.noun}. Use `vault.key(...)`."]
    if problems:
        subject = f"{key.vault.entry}/{key.name}"
        raise pulumi.RunError(f"{subject} cannot be an encryption key. {' '.join(problems)}")


def _vault_facts(vault: Vault) -> VaultFacts:
    if isinstance(vault, ExistingVault):
        return VaultFacts(
            purge_protection=vault.found.purge_protection,
            open_to_all_networks=vault.found.open_to_all_networks,
            admits_trusted_services=vault.found.admits_trusted_services,
        )
    assert isinstance(vault, KeyVault)
    firewall = vault.args.public_rules
    return VaultFacts(
        purge_protection=vault.args.purge_protection,
        open_to_all_networks=firewall is None,
        admits_trusted_services=firewall is None or firewall.trusted_services,
    )


def _key_facts(key: VaultObject) -> KeyFacts:
    if isinstance(key.args, KeyArgs):
        return KeyFacts(
            type=key.args.type,
            size=key.args.size,
            operations=key.args.allowed_operations,
            enabled=key.args.enabled is not False,
            not_before=key.args.not_before,
            expires=key.args.expires,
            rotates=key.args.rotation is not None,
        )
    assert isinstance(key.vault, ExistingVault)
    arguments = FindKeyArguments(id=f"{key.vault.found.id}/keys/{key.name}")
    found = look_up(FIND_KEY, arguments, azure_plugin(key.vault))
    return KeyFacts(
        type=found.type,
        size=found.size,
        operations=found.operations,
        enabled=found.enabled,
        not_before=_moment(found.not_before),
        expires=_moment(found.expires),
    )


def _moment(seconds: int | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None
