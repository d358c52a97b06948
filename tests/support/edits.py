"""A stack with every sort of entry, and ways to edit it, for the tests of renames, guards and consent."""

import copy

from keylatch.testing import deploy
from tests.support.stack_files import PLACES

DBAS = {"id": "d0000000-0000-4000-8000-00000000000d", "type": "Group"}
EVERY_SORT = PLACES | {
    "network": {
        "addressSpace": "10.1.0.0/16",
        "subnets": {"nodes": "10.1.0.0/22", "database": "10.1.5.0/28", "spare": "10.1.6.0/24"},
    },
    "identities": {"reports": {"reads": ["app/token"]}},
    "vaults": {
        "app": {
            "keys": {"data": {}, "spare": {}},
            "secrets": {"token": {"generate": {}}},
            "certificates": {"tls": {"dnsNames": ["app.example.com"]}},
        },
        "policies": {
            "authorization": "accessPolicies",
            "keys": {"old": {}},
            "secrets": {"pw": {"generate": {}}},
        },
    },
    "logWorkspaces": {"logs": {}},
    "registries": {"images": {"pullers": ["reports"]}},
    "storageAccounts": {
        "records": {
            "encryptionKey": "app/data",
            "shares": {"files": {}},
            "containers": {"invoices": {"readers": ["reports"]}},
        }
    },
    "containerGroups": {
        "worker": {
            "encryptionKey": "policies/old",
            "reads": ["policies/pw"],
            "containers": {"hello": {"image": "nginx"}},
        }
    },
    "postgres": {
        "orders": {"subnet": "database", "administrators": {"dbas": DBAS}, "databases": {"shop": {}}}
    },
    "clusters": {
        "main": {
            "subnet": "nodes",
            "diskEncryptionKey": "app/data",
            "workloads": {"web": {"namespace": "store", "reads": ["app/token", "policies/pw"]}},
        }
    },
    "kmsKeys": {
        "mail": {},
        "ledger": {"aliases": ["ledger"], "multiRegion": True, "replicas": ["us-west-2"]},
    },
    "mailFeedback": {"bounces": {"domains": ["example.com"], "key": "mail"}},
}


def only(*sections):
    return PLACES | {section: EVERY_SORT[section] for section in sections}


def edited(config, path, value):
    """With `value` at `path`, such as `vaults/app/sku`. None removes what is there."""
    config = copy.deepcopy(config)
    *above, last = path.split("/")
    held = config
    for key in above:
        held = held.setdefault(key, {})
    if value is None:
        del held[last]
    else:
        held[last] = value
    return config


def at(config, path):
    for key in path.split("/"):
        config = config[key]
    return config


def renamed(config, path, name, renamed_from=None):
    """With the entry at `path` called `name`. What refers to it is the caller's to change."""
    entry = {key: value for key, value in at(config, path).items() if key != "renamedFrom"}
    former = {"renamedFrom": renamed_from} if renamed_from else {}
    return edited(edited(config, path, None), f"{path.rpartition('/')[0]}/{name}", entry | former)


def consenting(config, *paths):
    return config | {"keylatch:allowDelete": list(paths)}


def after(before, config, **options):
    """Deploys `config` on mocks over `before`, which is a deployment or a config."""
    return deploy(config, after=deploy(before) if isinstance(before, dict) else before, **options)


def declared(stack):
    """All that the engine would compare."""
    return {each.urn: each.inputs for each in stack.resources()}


def in_azure(stack):
    """The part of `declared` that azure-native manages."""
    return {each.urn: each.inputs for each in stack.resources("azure-native:*")}
