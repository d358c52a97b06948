from datetime import UTC, datetime

import pytest

from keylatch.stack.load import load_stack
from tests.support.stack_files import config_of, mistakes_in

GUID = "3f1c0e52-7d4b-4c1a-9a55-0b6e2f8d9c11"


def vault(**settings):
    return {"vaults": {"app": settings}}


def key(**settings):
    return vault(keys={"k": settings})


def secret(**settings):
    return vault(secrets={"s": settings})


def certificate(**settings):
    return vault(certificates={"c": settings})


def using(held, **access):
    return held | {"identities": {"web": access}}


def policy(**settings):
    principal = {"id": GUID, "type": "User"}
    return vault(authorization="accessPolicies", accessPolicies=[{"principal": principal, **settings}])


ONE_MISTAKE = [
    ({"vault": {}}, "vault", "no such section. Did you mean 'vaults'?"),
    ({"keylatch:vaults": {}}, "keylatch:vaults", "Write platform:vaults"),
    ({"aws:kmsKeys": {"a": {}}}, "aws:kmsKeys", "Write platform:kmsKeys"),
    ({"aws:kms-keys": {"a": {}}}, "aws:kms-keys", "Write platform:kmsKeys"),
    ({"azure:vaults": {"a": {}}}, "azure:vaults", "Write platform:vaults"),
    ({"azure_native:tags": {"a": "b"}}, "azure_native:tags", "Write platform:tags"),
    ({"azure-native:storageAccounts": {}}, "azure-native:storageAccounts", "Write platform:storageAccounts"),
    ({"vaults": ["app"]}, "vaults", "must be a mapping, not a list"),
    ({"tags": "[" * 99 + "]" * 99}, "tags", "nested more than 40 levels"),
    ({"kmsKeys": {"a": {"policyFile": "a\0b"}}}, "kmsKeys.a.policyFile", "contains a NUL"),
    ({"tags": {"a": "\ud800"}}, "tags.a", "half a surrogate pair"),
    (
        {"containerGroups": {"a": {"containers": {"b": {"image": "nginx:1", "ports": [True]}}}}},
        "containerGroups.a.containers.b.ports[0]",
        "'true' is not allowed",
    ),
    ({"protect": "maybe"}, "protect", "'maybe' is not allowed. Write true or false"),
    ({"tags": {"version": 1.3}}, "tags.version", "reads it as a number. Quote it"),
    ({"deployers": [{"id": GUID}]}, "deployers[0].type", "required"),
    ({"registries": {"my-images": {}}}, "registries.my-images", "or give it a `name`"),
    ({"registries": {"images": {"pushers": ["ci"]}}}, "registries.images.pushers[0]", "not in `identities`"),
    ({"logWorkspaces": {"logs": {"retentionDays": 7}}}, "logWorkspaces.logs.retentionDays", "30"),
    ({"logWorkspaces": {"a": {"name": "same"}, "b": {"name": "same"}}}, "logWorkspaces.b", "both named"),
    ({"deployers": [{"id": "me", "type": "User"}]}, "deployers[0].id", "'me' is not a valid object id"),
    ({"resourceGroup": {"name": "a", "existing": "b"}}, "resourceGroup", "Keep one"),
    ({"vaults": {"my_app": {}}}, "vaults.my_app", "like 'my-app'"),
    ({"vaults": {"a-name-of-17-char": {}}}, "vaults.a-name-of-17-char", "up to 16 letters"),
    ({"vaults": {"App": {}, "app": {}}}, "vaults.app", "differ only in case"),
    ({"vaults": {"a": {}, "b": {"renamedFrom": "a"}}}, "vaults.b", "both claim what was deployed as 'a'"),
    ({"vaults": {"a": {"name": "kv-1"}, "b": {"name": "KV-1"}}}, "vaults.b", "both named 'KV-1'"),
    (vault(purge_protection=False), "vaults.app.purge_protection", "Did you mean 'purgeProtection'?"),
    (vault(sku="Premium"), "vaults.app.sku", "Did you mean 'premium'?"),
    (vault(softDeleteRetentionDays=3), "vaults.app.softDeleteRetentionDays", "or equal to 7"),
    (vault(recover=True), "vaults.app.recover", "Add `name`"),
    (vault(tags={"a/b": "c"}), "vaults.app.tags.a/b", "not a valid tag name"),
    (vault(tags={"Env": "a"}) | {"tags": {"env": "b"}}, "vaults.app.tags.Env", "as one tag"),
    (vault(readers=[GUID]), "vaults.app.readers[0]", "needs its type"),
    (vault(firewall={"allowIps": ["10.0.0.1"]}), "vaults.app.firewall.allowIps[0]", "is private"),
    (vault(firewall={"allowIps": ["20.1.2.3/24"]}), "vaults.app.firewall.allowIps[0]", "two readings"),
    (policy(), "vaults.app.accessPolicies[0]", "allows nothing"),
    (policy(keys=["unwrap"]), "vaults.app.accessPolicies[0].keys[0]", "Did you mean 'unwrapKey'?"),
    (key(size="2048"), "vaults.app.keys.k.size", "without quotes"),
    (key(type="EC", size=2048), "vaults.app.keys.k.size", "An EC key has no size"),
    (key(type="EC", operations=["wrapKey"]), "vaults.app.keys.k.operations[0]", "cannot wrapKey"),
    (key(type="RSA-HSM"), "vaults.app.keys.k.type", "needs `sku: premium`"),
    (key(expires="01/02/2099"), "vaults.app.keys.k.expires", "two readings"),
    (key(expires="2098-01-01", notBefore="2099-01-01"), "vaults.app.keys.k.notBefore", "is not before"),
    (key(rotation={}), "vaults.app.keys.k.rotation", "exactly one of: `afterDays`, `beforeExpiryDays`"),
    (
        key(rotation={"afterDays": 25, "expiresAfterDays": 28}),
        "vaults.app.keys.k.rotation.afterDays",
        "most 21",
    ),
    (
        key(rotation={"beforeExpiryDays": 30, "expiresAfterDays": 90}),
        "vaults.app.keys.k.rotation.beforeExpiryDays",
        "would never rotate",
    ),
    (secret(), "vaults.app.secrets.s", "exactly one of: `fromConfig`, `generate`"),
    (secret(fromConfig="token"), "vaults.app.secrets.s.fromConfig", "pulumi config set --secret token"),
    (secret(fromConfig="token") | {"token": "a"}, "vaults.app.secrets.s.fromConfig", "is not encrypted"),
    (certificate(subject="example.com"), "vaults.app.certificates.c.subject", "Write 'CN=example.com'"),
    (certificate(dnsNames=[f"{'a' * 60}.example.com"]), "vaults.app.certificates.c.dnsNames[0]", "takes 64"),
    (certificate(dnsNames="a.com"), "vaults.app.certificates.c.dnsNames", "must be a list"),
    (
        certificate(subject="CN=a", validityMonths=True),
        "vaults.app.certificates.c.validityMonths",
        "'true' is not allowed. Write a whole number",
    ),
    (vault(keys={"c": {}}, certificates={"c": {"subject": "CN=a"}}), "vaults.app.keys.c", "also occupies"),
    (using(key(), reads=["ap/k"]), "identities.web.reads[0]", "Did you mean 'app'?"),
    (using(key(), reads=["k"]), "identities.web.reads[0]", "Write app/k"),
    (using(key(type="EC"), wraps=["app/k"]), "identities.web.wraps[0]", "Use an RSA key"),
    (using(key(operations=["sign"]), decrypts=["app/k"]), "identities.web.decrypts[0]", "Add decrypt"),
    (using(secret(generate={}), wraps=["app/s"]), "identities.web.wraps[0]", "is a secret"),
    (
        using(vault(keys={"a": {}}, secrets={"a": {"generate": {}}}), reads=["app/a"]),
        "identities.web.reads[0]",
        "Write app/keys/a or app/secrets/a",
    ),
]


@pytest.mark.parametrize(("values", "path", "words"), ONE_MISTAKE, ids=[words for *_, words in ONE_MISTAKE])
def test_a_mistake_is_reported_once_at_its_place_with_its_fix(values, path, words):
    found = mistakes_in(values)
    assert list(found) == [path]
    assert words in found[path]


@pytest.mark.parametrize(
    ("values", "path"),
    [
        (using(secret(genrate={}), reads=["app/s"]), "vaults.app.secrets.s.genrate"),
        (vault(sku="premum", keys={"k": {"type": "RSA-HSM"}}), "vaults.app.sku"),
        (vault(sk="premium", keys={"k": {"type": "RSA-HSM"}}), "vaults.app.sk"),
        (key(type="ec", curve="P-384"), "vaults.app.keys.k.type"),
        (using({"vaults": {"app": "yes"}}, reads=["app/k"]), "vaults.app"),
    ],
)
def test_what_only_follows_from_a_mistake_is_not_reported(values, path):
    assert list(mistakes_in(values)) == [path]


@pytest.mark.parametrize(
    "values",
    [
        vault(secrets={"s": "hunter2-A9-x7"}),
        secret(value="hunter2-A9-x7"),
        secret(fromConfig="hunter2-A9-x7"),
        secret(fromConfig="hunter2-A9-x7 !"),
        secret(generate="hunter2-A9-x7"),
        secret(fromConfig="token") | {"token": "hunter2-A9-x7"},
        using({}, reads=["https://a.blob.core.windows.net/b?sig=hunter2-A9-x7"]),
    ],
)
def test_a_secret_pasted_in_the_wrong_place_is_not_echoed(values):
    found = mistakes_in(values)
    assert found
    assert "hunter2" not in str(found)


def test_a_section_with_an_encrypted_value_is_refused_unread():
    found = mistakes_in({}, secrets={"vaults": '{"app": {"sku": "hunter2"}}'})
    assert list(found) == ["vaults"]
    assert "a key of its own" in found["vaults"]


def test_empty_keys_go_times_and_the_programs_own_keys_are_accepted():
    held = {
        "keys": {"k": {"expires": "2099-06-30 23:20:50.52 +0530 IST"}},
        "secrets": {"s": {"generate": None}},
    }
    values = {"vaults": {"app": held | {"tags": None}, "empty": None}, "identities": "", "replicas": "3"}

    loaded = load_stack(config_of(values))

    app = loaded.stack.vaults["app"]
    assert app.keys["k"].expires == datetime(2099, 6, 30, 17, 50, 50, tzinfo=UTC)
    assert app.secrets["s"].generate.length == 32
    assert loaded.stack.vaults["empty"].purge_protection is True
    assert loaded.warnings == ()


def test_an_expiry_in_the_past_and_an_unknown_mapping_are_warnings():
    warnings = load_stack(config_of(key(expires="2001-01-01") | {"queues": {"a": {}}})).warnings
    assert [warning.path[-1] for warning in warnings] == ["expires", "platform:queues"]


def test_the_providers_own_settings_pass_and_a_section_in_another_namespace_is_a_warning():
    theirs = {"azure:features": {}, "pulumi:tags": {}, "aws:defaultTags": {}, "aws:ignoreTags": {}}
    loaded = load_stack(config_of(theirs | {"infra:vaults": {"app": {}}}))
    assert [warning.path for warning in loaded.warnings] == [("infra:vaults",)]


def test_a_firewall_with_nothing_after_it_is_closed():
    empty = {"app": {"firewall": None}}
    stack = load_stack(config_of({"vaults": empty, "storageAccounts": empty})).stack
    for firewall in stack.vaults["app"].firewall, stack.storage_accounts["app"].firewall:
        assert (firewall.allow_ips, firewall.allow_subnets) == ((), ())


@pytest.mark.parametrize("long", ["x" * 100_000, "x " * 50_000], ids=["a word", "words"])
def test_a_long_value_is_cut_wherever_it_is_shown(long):
    values = {
        "identities": {"web": {"reads": [long, f"app/{long}"]}, long: {}},
        "vaults": {
            "app": {long: 1, "keys": {"k": {"expires": long}}, "certificates": {"c": {"subject": long}}}
        },
        "network": {"addressSpace": long},
        "keylatch:timeout": long,
    }
    found = mistakes_in(values)
    assert len(found) >= 6
    assert max(len(path) + len(message) for path, message in found.items()) < 1200


def test_every_bad_reference_is_reported_and_the_first_get_a_suggestion():
    secrets = {f"secret-{number}": {"generate": {}} for number in range(100)}
    found = mistakes_in(using(vault(secrets=secrets), reads=[f"app/{name}x" for name in secrets]))
    assert len(found) == 100
    assert "Did you mean 'secret-7'?" in found["identities.web.reads[7]"]
    assert found["identities.web.reads[99]"] == "The vault 'app' has no object 'secret-99x'."
