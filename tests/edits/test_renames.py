"""A rename changes nothing that the engine sees."""

import itertools
import json
import re

import pulumi
import pytest

from keylatch import aws, azure
from keylatch.testing import deploy
from tests.support.edits import EVERY_SORT, after, at, consenting, declared, edited, only, renamed
from tests.support.stack_files import PLACES

ENTRIES = [
    *("network/subnets/database", "identities/reports", "logWorkspaces/logs", "registries/images"),
    *("vaults/app/keys/data", "vaults/app/secrets/token", "vaults/app/certificates/tls"),
    *("vaults/app", "vaults/policies/keys/old", "vaults/policies"),
    *("storageAccounts/records/shares/files", "storageAccounts/records/containers/invoices"),
    *("storageAccounts/records", "containerGroups/worker", "postgres/orders/databases/shop"),
    *("postgres/orders", "clusters/main/workloads/web", "clusters/main"),
    *("kmsKeys/mail", "kmsKeys/ledger", "mailFeedback/bounces"),
]


def all_renamed(suffix, former_suffix):
    config = edited(EVERY_SORT, "network/subnets/database", {"addressPrefix": "10.1.5.0/28"})
    names = [path.rpartition("/")[2] for path in ENTRIES]
    for path, name in zip(ENTRIES, names, strict=True):
        config = renamed(
            config, path, name + suffix, None if former_suffix is None else f"~{name}{former_suffix}"
        )
    # References follow, but for the alias and the DNS name that are spelt like an entry.
    references = rf'(?<=["/])(?<!"aliases": \[")({"|".join(names)})(?=["/])'
    return json.loads(re.sub(references, rf"\g<1>{suffix}", json.dumps(config)).replace("~", ""))


def test_any_chain_of_renames_of_every_sort_of_entry_and_its_undoing_changes_nothing():
    stack = first = deploy(EVERY_SORT)
    by_first_name, by_last_name, without_the_line = ("3", ""), ("4", "3"), ("4", None)
    for suffix, former_suffix in (("2", ""), by_first_name, by_last_name, without_the_line, ("", None)):
        stack = after(stack, all_renamed(suffix, former_suffix))
        assert declared(stack) == declared(first)
        assert list(stack.outputs["kmsKeys"]) == [f"ledger{suffix}", f"mail{suffix}"]


def test_names_can_move_along_a_row_of_keys_and_back():
    config = PLACES | {"vaults": {"app": {"keys": {"current": {}, "next": {}}}}}
    moved = edited(
        config,
        "vaults/app/keys",
        {"previous": {"renamedFrom": "current"}, "current": {"renamedFrom": "next"}},
    )
    first = deploy(config)
    second = after(after(first, moved), moved)
    keys, before = at(second.outputs, "vaults/app/keys"), at(first.outputs, "vaults/app/keys")
    assert (keys["previous"], keys["current"]) == (before["current"], before["next"])
    assert after(second, config).outputs == first.outputs

    fresh = deploy(moved)
    assert after(fresh, moved).outputs == fresh.outputs


def test_a_name_that_an_entry_has_had_is_not_given_to_another():
    config = PLACES | {"kmsKeys": {"orders": {}}}
    second = after(config, renamed(config, "kmsKeys/orders", "sales", "orders"))
    with pytest.raises(pulumi.RunError, match="both lead to what was deployed as 'orders'"):
        after(second, PLACES | {"kmsKeys": {"sales": {}, "orders": {}}})


def test_an_adopted_key_is_known_by_its_arn():
    arn = "arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab"
    config = PLACES | {"kmsKeys": {"legacy": {"adopt": arn}}}
    first = deploy(config)
    assert declared(after(first, renamed(config, "kmsKeys/legacy", "orders"))) == declared(first)


def test_a_vaults_object_is_known_by_its_name():
    config = edited(only("vaults"), "vaults/app/keys/data/name", "data-key")
    first = deploy(config)
    assert declared(after(first, renamed(config, "vaults/app/keys/data", "other"))) == declared(first)


def in_python(suffix, renaming):
    def program():
        group = azure.ResourceGroup(
            f"shop{suffix}", *renaming("shop", azure.ResourceGroupArgs, location="eastus2")
        )
        vault = azure.KeyVault(f"app{suffix}", *renaming("app", azure.KeyVaultArgs, resource_group=group))
        key = vault.add(f"data{suffix}", azure.KeyArgs(renamed_from="data" if suffix else None))
        azure.Storage(
            f"records{suffix}",
            *renaming("records", azure.StorageArgs, resource_group=group, encryption_key=key),
        )
        aws.KmsKey(f"orders{suffix}", *renaming("orders", aws.KmsKeyArgs))

    return program


def by_argument(name, kind, **args):
    return [kind(renamed_from=name, **args)]


def by_alias(name, kind, **args):
    return kind(**args), pulumi.ResourceOptions(aliases=[pulumi.Alias(name=name)])


@pytest.mark.parametrize("renaming", [by_argument, by_alias])
def test_in_python_too(renaming):
    plain = in_python("", lambda _, kind, **args: [kind(**args)])
    stack = first = deploy(plain, config=PLACES)
    for program in (in_python("2", renaming), in_python("3", renaming), plain):
        stack = deploy(program, config=PLACES, after=stack)
        assert declared(stack) == declared(first)


def keys(**entries):
    return PLACES | {"kmsKeys": {name: {"renamedFrom": was} if was else {} for name, was in entries.items()}}


def arns(*configs):
    """The keys' ARNs after each of these files in turn."""
    stacks = itertools.accumulate(configs[1:], after, initial=deploy(configs[0]))
    return [{name: key["arn"] for name, key in each.outputs["kmsKeys"].items()} for each in stacks]


def test_a_name_that_an_entry_had_only_for_a_while_is_free_again():
    first, *_, last = arns(
        keys(orders=None), keys(sales="orders"), keys(orders=None), keys(orders=None, sales=None)
    )
    assert last["orders"] == first["orders"] != last["sales"]


def test_entries_that_swapped_names_stay_so_when_the_lines_are_dropped():
    plain = keys(blue=None, green=None)
    first, swapped, dropped = arns(plain, keys(blue="green", green="blue"), plain)
    assert dropped == swapped == {"blue": first["green"], "green": first["blue"]}


def test_consent_that_a_rename_makes_idle_is_warned_of():
    second = after(keys(orders=None), keys(sales="orders"))
    (warning,) = after(second, consenting(keys(orders=None), "kmsKeys/sales")).warnings
    assert "kmsKeys/sales is not deleted, since kmsKeys/orders is the same thing" in warning
