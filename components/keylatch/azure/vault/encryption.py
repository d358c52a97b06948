"""What every `encryption_key` takes: a key that can serve, an identity, the narrowest grant and its gate."""

import pulumi

from keylatch.azure.access.principal import Grantee
from keylatch.azure.vault.base import ObjectGrant, VaultKey, VaultObject
from keylatch.azure.vault.encryption_keys import KeyNeeds, encryption_problems, key_warnings
from keylatch.core.review import current_review


def grant_encryption(
    key: VaultObject, identity: Grantee, needs: KeyNeeds, *, protect: bool = False
) -> ObjectGrant:
    check_encryption_key(key, needs)
    return key.grant(identity, needs.intent, protect=protect)


def check_encryption_key(key: VaultObject, needs: KeyNeeds) -> None:
    """Refuses at preview what the service would reject, often with no more than a 500."""
    vault = key.vault
    refused = f"{vault.entry}/{key.name} cannot be an encryption key."
    if not isinstance(key, VaultKey):
        raise vault.refusal(f"{refused} It is a {key.kind.noun}. Use `vault.key(...)`.")
    facts = vault.key_facts(key)
    if problems := encryption_problems(vault.facts, facts, needs):
        raise vault.refusal(" ".join([refused, *problems]))
    # The stack file's own check has warned already.
    if not current_review().is_in_the_file:
        for warning in key_warnings(facts, needs):
            pulumi.warn(f"{vault.entry}/{key.name}: {warning}")
