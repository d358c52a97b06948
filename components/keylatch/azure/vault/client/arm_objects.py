"""A vault's keys and secrets through Resource Manager, which the vault's firewall does not guard.

ARM shows only a secret's newest version, and never a value. It creates keys, and creates and updates secrets.
"""

from dataclasses import dataclass
from datetime import UTC, datetime

from keylatch.azure.client.arm import VAULTS_API, Arm, Json
from keylatch.azure.vault.client.objects import Version
from keylatch.core.references import ObjectKind


@dataclass(frozen=True)
class ArmObject:
    arm: Arm
    vault_id: str
    kind: ObjectKind
    name: str

    def newest(self) -> Version | None:
        found = self.arm.find(self._id, VAULTS_API)
        return None if found is None else self._version(found)

    def key_versions(self) -> list[Version]:
        return [self._version(each) for each in self.arm.each(f"{self._id}/versions", VAULTS_API)]

    def put(self, properties: Json, tags: dict[str, str]) -> Version:
        """A new version of a secret. A key that exists is returned as it is."""
        return self._send("PUT", properties, tags)

    def patch(self, properties: Json, tags: dict[str, str]) -> Version:
        return self._send("PATCH", properties, tags)

    @property
    def _id(self) -> str:
        return f"{self.vault_id}/{self.kind}/{self.name}"

    def _send(self, method: str, properties: Json, tags: dict[str, str]) -> Version:
        body = {"properties": without_nulls(properties), "tags": tags}
        return self._version(self.arm.request(method, self._id, VAULTS_API, body).json())

    def _version(self, found: Json) -> Version:
        properties = found["properties"]
        attributes = properties.get("attributes") or {}
        return Version(
            # An item of a list may have no such URL, and its id ends in the version.
            version=(properties.get(f"{self.kind.noun}UriWithVersion") or found["id"]).rpartition("/")[2],
            created=datetime.fromtimestamp(attributes.get("created") or 0, UTC),
            enabled=attributes.get("enabled", True),
            tags=found.get("tags") or {},
            expires=_moment(attributes.get("exp")),
            not_before=_moment(attributes.get("nbf")),
            content_type=properties.get("contentType"),
            managed=False,
            thumbprint=None,
        )


def attributes(enabled: bool, expires: datetime | None, not_before: datetime | None) -> Json:
    dates = {"exp": expires, "nbf": not_before}
    return {"enabled": enabled, **{name: int(moment.timestamp()) for name, moment in dates.items() if moment}}


def without_nulls(properties: Json) -> Json:
    return {name: value for name, value in properties.items() if value is not None}


def _moment(seconds: int | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None
