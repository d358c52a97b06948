"""What interrupted runs left in Azure: found by the stack's tag, or by the inputs of a pending create."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from keylatch.azure.client.arm import Json
from keylatch.azure.vault.facts import ACCESS_POLICY
from keylatch.cli.doctor.azure_subscription import Subscription
from keylatch.cli.doctor.findings import Finding, ok, unless_it_fails
from keylatch.cli.doctor.leftovers import Leftover, PendingCreate, someone_elses, unexplained
from keylatch.core.facts import Tagged, Untagged, described_types, facts_of
from keylatch.core.ownership import STACK_TAG
from keylatch.core.references import ArmId

_CANARY = "/diskencryptionsets/keylatch-canary-"


class AzureLeftovers:
    def __init__(self, subscription: Subscription) -> None:
        self._subscription, self._state = subscription, subscription.state
        self._known = self._state.ids()

    def findings(self, tags: list[str], ask: str) -> Iterator[Finding]:
        for pending in self._state.creating("azure-native"):
            if pending.needs_look_up:
                yield from unless_it_fails(self._untagged(pending), f"whether {pending.name} was made", ask)
        yield from unless_it_fails(self._tagged(tags), "what earlier runs left", ask)

    def _untagged(self, pending: PendingCreate) -> Iterator[Finding]:
        facts = facts_of(pending.type)
        kind = facts.leftover
        if not (isinstance(kind, Untagged) and (path := self._address(kind.path, pending))):
            yield pending.not_checked()
            return
        found = self._subscription.find_resource(path, path, kind.api_version)
        if found is None:
            return
        if pending.type == ACCESS_POLICY:
            yield from self._access_policy(pending, path, found)
        elif path.lower() in self._known:
            return
        elif difference := _difference(pending.texts, found.get("properties") or {}, kind.compared):
            yield someone_elses(path, difference, pending)
        else:
            removal = ["az", "resource", "delete", "--ids", path, "--api-version", kind.api_version]
            adoption = self._adoption(pending, path)
            left = Leftover(
                path, removal, facts.contents, adoption, may_be_older=not self._is_part_of_own_resource(path)
            )
            yield left.interrupted(stops_up=True)

    def _access_policy(self, pending: PendingCreate, vault_id: str, vault: Json) -> Iterator[Finding]:
        """An entry in its vault's list, which only the provider gives an id."""
        sent = pending.inputs["policy"]
        if not isinstance(principal := sent.get("objectId"), str):
            yield pending.not_checked()
            return
        policy_id = f"{vault_id}/accessPolicy/{principal}"
        policies = vault["properties"].get("accessPolicies") or []
        matching = [each for each in policies if each["objectId"].lower() == principal.lower()]
        if not matching or policy_id.lower() in self._known:
            return
        if any(_permissions(each) != _permissions(sent) for each in matching):
            yield someone_elses(policy_id, "its permissions are not those that were sent", pending)
            return
        where = ArmId.split(vault_id)
        removal = ["az", "keyvault", "delete-policy", "--subscription", where.subscription]
        removal += ["--resource-group", where.resource_group, "--name", where.name, "--object-id", principal]
        left = Leftover(policy_id, removal, may_be_older=not self._is_part_of_own_resource(policy_id))
        yield left.interrupted(stops_up=True)

    def _tagged(self, tags: list[str]) -> Iterator[Finding]:
        groups = self._subscription.list_resources("the resource groups", "resourcegroups")
        # AKS copies a cluster's tags to its node resource group, and to everything in that.
        managed = tuple(f"{each['id'].lower()}/" for each in groups if each.get("managedBy"))
        tagged = [each for each in groups if (each.get("tags") or {}).get(STACK_TAG) in tags]
        for tag in tags:
            query = {"$filter": f"tagName eq '{STACK_TAG}' and tagValue eq '{tag}'"}
            tagged += self._subscription.list_resources("the tagged resources", "resources", query)
        pending = {self._id_of(each): each for each in self._state.creating("azure-native")}
        reported = {
            found for found, each in pending.items() if isinstance(facts_of(each.type).leftover, Untagged)
        }
        strays = [
            each["id"]
            for each in tagged
            if each["id"].lower() not in self._known | reported
            and not each.get("managedBy")
            and not f"{each['id'].lower()}/".startswith(managed)
            # A private endpoint's interface gets its tags, and no component makes another.
            and _collection(each["id"]) != "networkinterfaces"
        ]
        occupied = self._known | {each["id"].lower() for each in tagged}
        for stray in strays:
            contents, being_made = _contents(stray), pending.get(stray.lower())
            if being_made is None and _CANARY not in stray.lower():
                yield unexplained(stray, contents)
            # Nothing is put in a resource before it has been recorded.
            elif any(each.startswith(f"{stray.lower()}/") for each in occupied):
                yield unexplained(stray, contents, "There are resources in it, so it is older than the run")
            else:
                adoption = self._adoption(being_made, stray) if being_made else []
                yield Leftover(stray, _removal(stray), contents, adoption).tagged()
        if not strays:
            yield ok("Nothing carries this stack's tag without being in its state.")

    def _id_of(self, pending: PendingCreate) -> str:
        """In lower case. Empty if the type has no id of its own that is known in advance."""
        kind = facts_of(pending.type).leftover
        if isinstance(kind, Tagged | Untagged) and pending.type != ACCESS_POLICY:
            return self._address(kind.path, pending).lower()
        return ""

    def _address(self, path: str, pending: PendingCreate) -> str:
        """Empty if a part of it is secret."""
        subscription = pending.provider_inputs.get("subscriptionId")
        if not isinstance(subscription, str):
            subscription = self._subscription.subscription_id
        try:
            return "/" + path.format_map({"subscriptionId": subscription, **pending.texts}).lstrip("/")
        except KeyError:
            return ""

    def _adoption(self, pending: PendingCreate, resource_id: str) -> list[str]:
        is_kept = facts_of(pending.type).prefer_import and not self._state.has_record_of(pending)
        return pending.adoption(resource_id) if is_kept else []

    def _is_part_of_own_resource(self, resource_id: str) -> bool:
        """Whether it is a part of something that the stack made, and so is no older than the stack."""
        made = (
            each["id"].lower()
            for each in self._state.resources
            if each["type"].startswith("azure-native:")
            and not (each.get("external") or each.get("importID"))
            and (each.get("inputs", {}).get("properties") or {}).get("createMode") != "recover"
        )
        # A group also holds what others put there.
        return any(resource_id.lower().startswith(f"{each}/") for each in made if "/providers/" in each)


def _contents(resource_id: str) -> str:
    """What a tagged resource may contain."""
    for each in described_types().values():
        path = each.leftover.path if isinstance(each.leftover, Tagged) else ""
        if path and _collection(path) == _collection(resource_id):
            return each.contents
    return ""


def _collection(resource_id: str) -> str:
    return resource_id.lower().split("/")[-2]


def _difference(sent: Mapping[str, str], stored: Json, names: Sequence[str]) -> str:
    for name in names:
        if name in sent and stored.get(name) and str(stored[name]).lower() != sent[name].lower():
            return f"its {name} is {stored[name]}, and the run sent {sent[name]}"
    return ""


def _permissions(policy: Mapping[str, Any]) -> set[tuple[str, str]]:
    return {(kind, each.lower()) for kind, names in policy["permissions"].items() for each in names or ()}


def _removal(stray: str) -> list[str]:
    if not (group := ArmId.split(stray)).types:
        return ["az", "group", "delete", "--subscription", group.subscription, "--name", group.name]
    return ["az", "resource", "delete", "--ids", stray]
