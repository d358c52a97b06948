"""Keeps the key that data was encrypted with, and the grant on it, for as long as the service needs them.

The engine deletes a removed key or grant at the end of the `up`, when the data has moved. A service that
needs them for longer has a `FormerKey` in state, and until its time is up the old grant is declared again.
"""

import asyncio
from collections.abc import Awaitable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

import pulumi

from keylatch.azure.access.principal import Identity, Principal
from keylatch.azure.access.wire import ACCESS_POLICY_GATE, ROLE_GATE, GrantGateInputs
from keylatch.azure.vault.base import Vault, VaultKey, VaultObject
from keylatch.azure.vault.component import KeyVault
from keylatch.azure.vault.existing import ExistingVault, ExistingVaultArgs
from keylatch.azure.vault.stack_vaults import stack_vaults
from keylatch.core.component import Component
from keylatch.core.guard import Guard
from keylatch.core.guard_facts import NEW
from keylatch.core.resources import unprotected, waiting_for
from keylatch.core.review import current_review
from keylatch.core.sdk_internals import value_of
from keylatch.core.state import Deployed

FORMER_KEY = "keylatch:azure:FormerKey"


def keep_until_moved(subject: str, vault_uri: object, key_name: object) -> None:
    """For a service that has moved once its write has ended. The arguments are its inputs in state."""
    if not (isinstance(vault_uri, str) and isinstance(key_name, str)):
        return
    review = current_review()
    # The file's resources all wait for this, so it must not wait for a program that may be using them.
    may_come_later = not review.is_in_the_file

    async def objection() -> str | None:
        if (key := _own_key(vault_uri, key_name)) is None and may_come_later:
            await review.program_end.wait()
            key = _own_key(vault_uri, key_name)
        if key and key.is_switched_off:
            return (
                f"{subject} needs the key {key.vault.entry}/{key.name} until it has moved to another. "
                "Leave that key as it was for this `up`, and disable it in the next."
            )
        return None

    review.hear(asyncio.ensure_future(objection()))


@dataclass(frozen=True)
class _Use:
    """An identity's use of a key, as the gate of its grant in state has it."""

    gate: Deployed
    vault_id: str
    key_name: str
    principal: Principal
    identity_id: str

    @property
    def vault_name(self) -> str:
        return self.vault_id.rpartition("/")[2].lower()

    @property
    def name(self) -> str:
        return f"{self.vault_name}/{self.key_name.lower()}/{self.principal.name}"


class FormerKeys:
    """The keys and identities that `owner`'s resource leaves in this run, or left less than `period` ago.

    Give the resource `options()`, and pass it to `watch`.
    """

    def __init__(self, owner: Component, subject: str, guard: Guard, period: timedelta) -> None:
        self._owner, self._subject, self._guard, self._period = owner, subject, guard, period
        self._review = current_review()
        self.principals: list[Principal] = []
        self._records: list[tuple[pulumi.ComponentResource, datetime | None]] = []

    def compare(self, key_url: object, identity_id: object, key: VaultObject, identity: Identity) -> None:
        """The resource's inputs in state, with what it is to use now."""
        if not (isinstance(key_url, str) and isinstance(identity_id, str)):
            return
        deployed = (_vault_name(key_url), key_url.split("/")[4].lower(), identity_id.lower())
        for use in {each.name: each for each in self._uses()}.values():
            is_deployed = (use.vault_name, use.key_name.lower(), use.identity_id.lower()) == deployed
            record = self._owner.deployed_child(self._record_name(use), FORMER_KEY)
            stamp = record.outputs.get("until") if record and not is_deployed else None
            until = datetime.fromisoformat(stamp) if stamp else None
            if not (is_deployed or record) or (until and until <= _now()):
                continue
            wanted = (key.vault.deployed_name, key.name.lower(), identity.principal.name)
            if wanted != (use.vault_name, use.key_name.lower(), use.principal.name):
                self._hold(use, until)
            elif identity.principal.is_replaced:
                self._add_objection(
                    self._refusal(use, until, f"replaces the identity {identity.principal.current_name}")
                )
            elif isinstance(key.vault, KeyVault) and key.vault.args.allow_replace:
                self._add_objection(self._keep(use, until))

    def options(self) -> pulumi.ResourceOptions:
        """The record comes first, so that a run that fails after the switch has not forgotten the old key."""
        recorded = pulumi.Output.all(*(record.urn for record, _ in self._records))
        return waiting_for(value_of(recorded)) if self._records else pulumi.ResourceOptions()

    def watch(self, resource: pulumi.CustomResource) -> None:
        # To the next whole minute, which is what a refusal shows.
        wait = self._period + timedelta(minutes=1)
        moved = resource.urn.apply(lambda _: (_now() + wait).isoformat(timespec="minutes"))
        for record, until in self._records:
            record.register_outputs({"until": until.isoformat() if until else moved})

    def _uses(self) -> Iterator[_Use]:
        for each in self._review.state:
            if each.type in (ROLE_GATE.token, ACCESS_POLICY_GATE.token) and _has_proof(each.inputs):
                gate = GrantGateInputs.model_validate(each.inputs)
                assert gate.proof is not None
                vault_id, _, key_name = gate.proof.key_id.rpartition("/keys/")
                identity_id = gate.proof.identity_id
                principal = Principal(gate.principal_name, gate.principal_id, identity_id=identity_id)
                yield _Use(each, vault_id, key_name, principal, identity_id)

    def _record_name(self, use: _Use) -> str:
        return f"{self._owner.pulumi_resource_name}/former-key/{use.name}"

    def _hold(self, use: _Use, until: datetime | None) -> None:
        options = unprotected(self._owner.child_options())
        self.principals.append(use.principal)
        self._records.append(
            (pulumi.ComponentResource(FORMER_KEY, self._record_name(use), None, options), until)
        )
        self._add_objection(self._keep(use, until))

    def _add_objection(self, objection: Awaitable[str | None]) -> None:
        heard = asyncio.ensure_future(objection)
        self._review.hear(heard)
        stack_vaults().last_grants.append(heard)

    async def _keep(self, use: _Use, until: datetime | None) -> str | None:
        """Declares the grant again, or says what the edit takes away."""
        # The file's resources all wait for this answer, and the program may be waiting for one of them.
        await stack_vaults().program_ends(stack_vaults().pause_seconds)
        if self._review.program_end.error:
            return None
        vault = self._vault_of(use)
        key = vault.key_named(use.key_name) if vault else None
        if vault is None or await value_of(vault.expected_name) != use.vault_name:
            loss = "deletes or replaces the vault"
        elif key is None or key.is_switched_off:
            loss = "disables the key" if key else "deletes the key"
        elif not self._still_has_identity(use):
            loss = f"deletes the identity {use.principal.name}"
        else:
            vault.keep_wrapping(use.principal, key)
            return None
        return await self._refusal(use, until, loss)

    async def _refusal(self, use: _Use, until: datetime | None, loss: str) -> str | None:
        if await value_of(self._guard.unless_replaced(self._guard.deployed_id)) == NEW:
            return None
        hours = f"{self._period / timedelta(hours=1):g} hours"
        when = (
            f"You can do that from {until:%Y-%m-%d %H:%M} UTC."
            if until
            else f"Switch to another key or identity first and keep the old one. You can do the rest {hours} "
            "after that `up`."
        )
        return (
            f"{self._subject} needs its old key {use.vault_name}/{use.key_name} for {hours} after a switch, "
            f"and this edit {loss}. {when}"
        )

    def _vault_of(self, use: _Use) -> Vault | None:
        vaults = (each for each in stack_vaults().declared if isinstance(each, Vault))
        declared = (each for each in vaults if each.deployed_name == use.vault_name)
        component = self._review.state.parent_of(use.gate)
        assert component is not None
        if vault := next((each for each in declared if each.pulumi_resource_name == component.name), None):
            return vault
        if component.type != "keylatch:azure:ExistingVault":
            return None
        # Nothing else in the program names the other team's vault any more.
        args = ExistingVaultArgs(vault=use.vault_id, external_grants=use.gate.inputs["external"])
        provider = self._owner.get_provider("azure-native:index:Provider")
        options = pulumi.ResourceOptions(aliases=[component.urn], providers=[provider] if provider else None)
        return ExistingVault(component.name, args, options)

    def _still_has_identity(self, use: _Use) -> bool:
        state = self._review.state
        made = (state.parent_of(each) for each in state if each.id == use.identity_id)
        return all(
            self._review.history.names.is_declared(each.type, each.name)
            for each in made
            if each and each.type == "keylatch:azure:ManagedIdentity"
        )


def _has_proof(inputs: Mapping[str, Any]) -> bool:
    """Only the gate of a managed identity's grant to wrap has. A secret input is of no use."""
    proof = inputs.get("proof") or {}
    return all(isinstance(each, str) for each in (proof.get("keyId"), inputs["scope"], inputs["principalId"]))


def _own_key(vault_uri: str, name: str) -> VaultKey | None:
    own = (each for each in stack_vaults().declared if isinstance(each, KeyVault))
    return next((each.key_named(name) for each in own if each.deployed_name == _vault_name(vault_uri)), None)


def _vault_name(url: str) -> str:
    return (urlsplit(url).hostname or "").partition(".")[0]


def _now() -> datetime:
    return datetime.now(UTC)
