"""Key Vault's control plane: vaults, deleted vaults and access policies."""

from collections.abc import Iterable

from keylatch.azure.client.arm import RESOURCES_API, VAULTS_API, Arm, Json
from keylatch.core.references import ObjectKind

_RESOURCE_LIST_API = "2021-04-01"


class Vaults:
    def __init__(self, arm: Arm) -> None:
        self._arm = arm

    def get(self, vault_id: str) -> Json:
        return self._arm.get(vault_id, VAULTS_API)

    def find(self, vault_id: str) -> Json | None:
        return self._arm.find(vault_id, VAULTS_API)

    def patch(self, vault_id: str, body: Json) -> None:
        self._arm.request("PATCH", vault_id, VAULTS_API, body)

    def id_of(self, name: str, first_in: str) -> str | None:
        """Looks in the subscription `first_in`, then in the others that the caller can see."""
        query = {"$filter": f"resourceType eq 'Microsoft.KeyVault/vaults' and name eq '{name}'"}

        def within(subscription: str) -> str | None:
            found = self._arm.each(f"/subscriptions/{subscription}/resources", _RESOURCE_LIST_API, query)
            return next((str(vault["id"]) for vault in found), None)

        others = (each["subscriptionId"] for each in self._arm.each("/subscriptions", RESOURCES_API))
        return within(first_in) or next(
            filter(None, (within(each) for each in others if each != first_in)), None
        )

    def deleted(self, subscription_id: str, name: str) -> Json | None:
        """A soft-deleted vault keeps its name in every location, so the whole subscription is listed."""
        path = f"/subscriptions/{subscription_id}/providers/Microsoft.KeyVault/deletedVaults"
        return next(
            (each for each in self._arm.each(path, VAULTS_API) if each["name"].lower() == name.lower()), None
        )

    def change_policy(
        self, vault: Json, how: str, principal_id: str, permissions: dict[str, list[str]]
    ) -> None:
        """`how` is `add` or `remove`. Both leave the principal's other permissions as they are."""
        entry = {
            "tenantId": vault["properties"]["tenantId"],
            "objectId": principal_id,
            "permissions": permissions,
        }
        self.write_policy(vault["id"], how, entry)

    def write_policy(self, vault_id: str, how: str, entry: Json) -> None:
        body = {"properties": {"accessPolicies": [entry]}}
        self._arm.request("PUT", f"{vault_id}/accessPolicies/{how}", VAULTS_API, body)


def by_kind(permissions: Iterable[str]) -> dict[str, list[str]]:
    """From `secrets/get` and the like, to the shape that ARM takes."""
    grouped: dict[str, list[str]] = {}
    for kind, _, name in (each.partition("/") for each in permissions):
        grouped.setdefault(kind, []).append(name)
    return grouped


def uses_rbac(vault: Json) -> bool:
    return bool(vault["properties"].get("enableRbacAuthorization"))


def missing_permissions(vault: Json, principal_id: str, wanted: list[str]) -> list[str]:
    """The permissions in `wanted`, such as `secrets/get`, that the principal's access policy lacks."""
    held = {
        f"{kind}/{name}".lower()
        for policy in vault["properties"].get("accessPolicies") or []
        if policy["objectId"].lower() == principal_id.lower() and not policy.get("applicationId")
        for kind in ObjectKind
        for name in policy["permissions"].get(kind) or []
    }
    return [each for each in wanted if not {each.lower(), f"{each.partition('/')[0]}/all"} & held]
