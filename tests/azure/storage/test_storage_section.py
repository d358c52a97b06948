"""What `keylatch check` says of storage accounts."""

import pytest

from tests.support.stack_files import mistakes_in


def network(space="10.1.0.0/16", **subnets):
    return {"network": {"addressSpace": space, "subnets": subnets}}


def account(vault=None, key=None, **settings):
    vaults = {"app": {"keys": {"data": key or {}}, **(vault or {})}}
    return {"storageAccounts": {"data": settings}, "vaults": vaults}


def encrypted(**changes):
    return account(encryptionKey="app/data", **changes)


KEY = "storageAccounts.data.encryptionKey"
MISTAKES = [
    (encrypted(vault={"purgeProtection": False}), KEY, "needs a vault with purge protection"),
    (encrypted(vault={"firewall": {"trustedServices": False}}), KEY, "firewall shuts Storage out"),
    (encrypted(key={"type": "EC"}), KEY, "Use an RSA key"),
    (encrypted(key={"operations": ["wrapKey"]}), KEY, "Add unwrapKey"),
    (encrypted(key={"enabled": False}), KEY, "The key is disabled"),
    (account(encryptionKey="app/dta"), KEY, "Did you mean 'data'?"),
    (account(identity="web"), "storageAccounts.data.identity", "serves only to reach an `encryptionKey`"),
    (account(name="My_Data"), "storageAccounts.data.name", "3 to 24 lower-case letters and digits"),
    ({"storageAccounts": {"my-data": {}}}, "storageAccounts.my-data", "at most 16 lower-case"),
    (account(shares={"Up": {}}), "storageAccounts.data.shares.Up", "is not a valid file share name"),
    (account(containers={"a--b": {}}), "storageAccounts.data.containers.a--b", "single hyphens"),
    (
        account(containers={"blobs": {"writers": ["web"]}}),
        "storageAccounts.data.containers.blobs.writers[0]",
        "not in `identities`",
    ),
    (
        account(firewall={"allowIps": ["10.0.0.1"]}),
        "storageAccounts.data.firewall.allowIps[0]",
        "sees only public addresses",
    ),
    (
        account(firewall={"allowSubnets": ["web"]}),
        "storageAccounts.data.firewall.allowSubnets[0]",
        "has no `network`",
    ),
    (
        account(firewall={"allowSubnets": ["wbe"]}) | network(web="10.1.0.0/24"),
        "storageAccounts.data.firewall.allowSubnets[0]",
        "Use one of: web",
    ),
]


@pytest.mark.parametrize(("values", "path", "words"), MISTAKES, ids=[words for *_, words in MISTAKES])
def test_a_mistake_is_reported_once_where_it_stands(values, path, words):
    mistakes = mistakes_in(values)
    assert list(mistakes) == [path]
    assert words in mistakes[path]


def test_a_broken_subnet_is_not_also_reported_as_missing():
    values = account(firewall={"allowSubnets": ["web"]}) | network(web="10.1.0/24")
    assert list(mistakes_in(values)) == ["network.subnets.web"]


def test_a_name_lets_an_entry_be_called_what_azure_would_refuse():
    assert mistakes_in({"storageAccounts": {"my-data": {"name": "mydata"}}}) == {}
