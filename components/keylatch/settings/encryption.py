"""What every section's `encryptionKey` declares, and what is checked of it without a cloud."""

from keylatch.rules.encryption_keys import (
    KeyFacts,
    KeyNeeds,
    VaultFacts,
    key_problems,
    key_warnings,
    vault_problems,
)
from keylatch.rules.references import Reference
from keylatch.rules.refusal import Refusal
from keylatch.rules.vault_access import ObjectKind
from keylatch.settings.access import MadeFor, VaultNeed
from keylatch.settings.findings import KeyPath
from keylatch.settings.place import Place
from keylatch.settings.resolve import OwnObject
from keylatch.settings.vault_objects import KeySettings


def encryption_need(who: Reference | MadeFor, key: Reference, needs: KeyNeeds, path: KeyPath) -> VaultNeed:
    return VaultNeed(who, key, needs.intent, path, ObjectKind.KEY)


def check_encryption_key(reference: Reference, needs: KeyNeeds, at: Place) -> None:
    """Another team's key is checked at preview instead, when it has been looked up."""
    try:
        target = encryption_need(MadeFor(at.path), reference, needs, at.path).resolve(at.stack).target
    except Refusal:
        return  # The stack reports that, with every other need of a vault.
    if not isinstance(target, OwnObject) or not isinstance(key := target.settings, KeySettings):
        return
    firewall = target.vault_settings.public_rules
    vault = VaultFacts(
        purge_protection=target.vault_settings.purge_protection,
        open_to_all_networks=firewall is None,
        admits_trusted_services=firewall is None or firewall.trusted_services,
    )
    facts = KeyFacts(
        type=key.type,
        size=key.size,
        operations=key.allowed_operations,
        enabled=key.enabled,
        not_before=key.not_before,
        expires=key.expires,
        rotates=key.rotation is not None,
    )
    for problem in (*vault_problems(vault, needs), *key_problems(facts, needs)):
        at.refuse(f"{str(reference)!r} cannot be an encryption key. {problem}")
    for warning in key_warnings(facts, needs):
        at.warn(warning)
