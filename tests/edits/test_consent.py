"""Nothing that holds keys or data is deleted until `keylatch:allowDelete` names it."""

from datetime import UTC, datetime

import pulumi
import pytest

from keylatch import aws
from keylatch.core.consent import consent_line, holders
from keylatch.testing import deploy
from tests.support.edits import EVERY_SORT, after, consenting, edited, only, renamed
from tests.support.stack_files import PLACES, mistakes_in

KEYS = PLACES | {"kmsKeys": {"orders": {"aliases": ["orders"]}, "other": {}}}
WITHOUT_ORDERS = edited(KEYS, "kmsKeys/orders", None)


def refusal(before, config, **options):
    with pytest.raises(pulumi.RunError) as refused:
        after(before, config, **options)
    return str(refused.value)


def test_a_file_that_builds_nothing_is_refused_with_all_that_it_would_lose():
    first = deploy(EVERY_SORT)
    said = refusal(first, PLACES, preview=True)

    listed = [line.split()[0] for line in said.splitlines() if line.endswith(")")]
    assert len(listed) == len([each for each in first.resources() if each.type in holders()]) == 19
    assert {"storageAccounts/records/containers/invoices", "kmsKeys/ledger/replicas/us-west-2"} < {*listed}
    assert "are its sections indented under `config:`?" in said
    entries = [path for path in listed if path.count("/") == 1]
    assert said.endswith(f"\n  keylatch:allowDelete: [{', '.join(entries)}]")
    assert after(first, consenting(PLACES, *entries)).resources() == []


def test_the_history_remembers_what_can_be_recovered_and_until_when():
    config = PLACES | {
        "vaults": {"app": {"softDeleteRetentionDays": 7}},
        "logWorkspaces": {"logs": {}},
        "kmsKeys": {"ledger": {"aliases": ["books"], "multiRegion": True, "replicas": ["us-west-2"]}},
    }
    first = deploy(config)
    kept = PLACES | {"kmsKeys": {"other": {}}}
    second = after(first, consenting(kept, "vaults/app", "logWorkspaces/logs", "kmsKeys/ledger"))

    def days_left(deletion):
        return round((datetime.fromisoformat(deletion["until"]) - datetime.now(UTC)).total_seconds() / 86400)

    deletions = second.component("history").outputs["deletions"]
    assert {each["address"]: (each["names"], days_left(each)) for each in deletions} == {
        first.resource("app", kind="Vault").id: (["app"], 7),
        first.resource("ledger", kind="Key").outputs["arn"]: (["ledger", "alias/books"], 30),
        first.resources("ReplicaKey")[0].outputs["arn"]: ([], 30),
    }


def test_consent_covers_what_is_under_it_and_nothing_beside_it():
    config = only("vaults")
    first, gone = deploy(config), edited(edited(config, "vaults/app/keys", None), "vaults/policies", None)
    assert refusal(
        first, consenting(gone, "vaults/policies", "vaults/app/keys/dat", "vaults/app/keys/spare")
    ) == (
        "This edit would delete keys or data:\n"
        "  vaults/app/keys/data (key)\n"
        "If you mean to delete them, put this under `config:` in the stack file for one `up`:\n"
        "  keylatch:allowDelete: [vaults/policies, vaults/app/keys/dat, vaults/app/keys/spare, "
        "vaults/app/keys/data]"
    )
    assert after(first, consenting(gone, "vaults/policies", "vaults/app/keys")).resources("VaultKey") == []


@pytest.mark.parametrize("path", ["vaults/app", "vaults/app/keys/data"])
def test_what_looks_like_a_rename_is_told_of_renamed_from_first(path):
    said = refusal(only("vaults"), renamed(only("vaults"), path, "new"))
    above, _, name = path.rpartition("/")
    hint = f"If you renamed {path} to {above}/new, add `renamedFrom: {name}` there."
    assert said.index(hint) < said.index("allowDelete")
    assert said.count("If you renamed") == 1


def test_a_renamed_entry_is_named_as_the_file_last_called_it():
    second = after(KEYS, renamed(KEYS, "kmsKeys/orders", "sales", "orders"))
    assert refusal(second, WITHOUT_ORDERS).endswith("[kmsKeys/sales]")


@pytest.mark.parametrize("vault", ["app", "main"])
def test_a_key_of_a_vault_that_the_same_edit_renames_goes_by_either_name(vault):
    config = renamed(edited(only("vaults"), "vaults/app/keys/spare", None), "vaults/app", "main", "app")
    stack = after(only("vaults"), consenting(config, f"vaults/{vault}/keys/spare"))
    assert list(stack.outputs["vaults"]["main"]["keys"]) == ["data"]


def test_consent_for_what_is_still_declared_is_warned_of():
    (warning,) = deploy(consenting(KEYS, "kmsKeys/orders", "kmsKeys/gone")).warnings
    assert "'kmsKeys/orders' is still declared" in warning
    (warning,) = deploy(lambda: aws.KmsKey("orders"), config=consenting(PLACES, "kmsKeys/orders")).warnings
    assert "'kmsKeys/orders' is still declared" in warning


@pytest.mark.parametrize(
    ("value", "sentence"),
    [("kmsKeys/orders", "is not a list of paths"), (["kmskey/orders"], "Did you mean 'kmsKeys'?")],
)
def test_consent_that_cannot_be_read_is_refused(value, sentence):
    assert sentence in mistakes_in({"keylatch:allowDelete": value})["keylatch:allowDelete"]


def test_a_name_from_python_stays_text_in_the_line_to_add():
    assert consent_line(["kmsKeys/a, b"]) == 'keylatch:allowDelete: ["kmsKeys/a, b"]'


@pytest.mark.parametrize("entry", ["orders", "sales"], ids=["by its name", "by its alias"])
def test_a_deleted_kms_key_does_not_come_back_as_a_new_one(entry):
    first = deploy(KEYS)
    arn = first.outputs["kmsKeys"]["orders"]["arn"]
    removed = after(after(first, consenting(WITHOUT_ORDERS, "kmsKeys/orders")), WITHOUT_ORDERS)
    undone = renamed(KEYS, "kmsKeys/orders", entry)

    said = refusal(removed, undone)
    assert f"aws kms cancel-key-deletion --key-id {arn} --region us-east-1" in said
    assert f"`adopt: {arn}`" in said
    for setting, value in (("adopt", arn), ("allowReplace", True)):
        assert entry in after(removed, edited(undone, f"kmsKeys/{entry}/{setting}", value)).outputs["kmsKeys"]


def test_a_deleted_vault_does_not_come_back_as_an_empty_one():
    first = deploy(only("vaults"))
    removed = after(first, consenting(edited(only("vaults"), "vaults/app", None), "vaults/app"))
    assert f"`name: {first.outputs['vaults']['app']['name']}` and `recover: true`" in refusal(
        removed, only("vaults")
    )


def keys_in_python(*names, wrapper=None, **options):
    def program():
        parent = wrapper and pulumi.ComponentResource(wrapper, "wrapper")
        for name in names:
            aws.KmsKey(name, opts=pulumi.ResourceOptions(parent=parent, **options))

    return program


@pytest.mark.parametrize(
    ("program", "sentence"),
    [
        (keys_in_python("b"), "[kmsKeys/a]"),
        (keys_in_python("c", "b"), 'add `renamed_from="a"` there'),
        (keys_in_python("a", "b", wrapper="shop:index:Orders"), "If you moved kmsKeys/a to another parent"),
    ],
    ids=["removed", "renamed", "moved"],
)
def test_in_python_too(program, sentence):
    assert sentence in refusal(deploy(keys_in_python("a", "b"), config=PLACES), program)


def test_components_of_one_name_under_different_parents_are_told_apart():
    def program(*wrappers):
        return lambda: [keys_in_python("key", wrapper=f"shop:index:{each}")() for each in wrappers]

    first = deploy(program("Orders", "Billing"), config=PLACES)
    assert declared_ids(deploy(program("Orders", "Billing"), config=PLACES, after=first)) == declared_ids(
        first
    )
    assert "kmsKeys/key" in refusal(first, program("Orders"))


def declared_ids(stack):
    return [each.id for each in stack.resources("Key")]


def test_a_key_declared_inside_an_apply_is_refused():
    with pytest.raises(pulumi.RunError, match="kmsKeys/late is declared inside an `apply`"):
        deploy(lambda: pulumi.Output.from_input("late").apply(aws.KmsKey), config=PLACES)


def test_a_key_that_the_program_still_adopts_is_not_deleted_even_with_consent():
    arn = "arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab"

    def adopting(wrapper):
        options = lambda: pulumi.ResourceOptions(parent=pulumi.ComponentResource(wrapper, "keys"))  # noqa: E731
        return lambda: aws.KmsKey("legacy", aws.KmsKeyArgs(adopt=arn), options())

    first = deploy(adopting("shop:index:One"), config=PLACES)
    with pytest.raises(pulumi.RunError, match="whose key the program still adopts"):
        deploy(adopting("shop:index:Two"), config=consenting(PLACES, "kmsKeys/legacy"), after=first)


def test_what_is_retained_needs_no_consent_and_what_is_protected_needs_more():
    def retain(args):
        options = args.opts.merge(pulumi.ResourceOptions(retain_on_delete=True))
        return pulumi.ResourceTransformationResult(args.props, options)

    retained = deploy(keys_in_python("a", "b", transformations=[retain]), config=PLACES)
    assert [each.name for each in after(retained, keys_in_python("b")).resources("Key")] == ["b"]

    protected = deploy(keys_in_python("a", protect=True), config=PLACES)
    assert "pulumi state unprotect 'urn:" in refusal(protected, consenting(PLACES, "kmsKeys/a"))


def test_a_keys_replicas_are_recovered_with_it_and_none_is_made_twice():
    config = PLACES | {"kmsKeys": {"orders": {"multiRegion": True, "replicas": ["us-west-2"]}}}
    first = deploy(config)
    for path, without in (
        ("kmsKeys/orders", "kmsKeys"),
        ("kmsKeys/orders/replicas", "kmsKeys/orders/replicas"),
    ):
        removed = after(first, consenting(edited(config, without, None), path))
        replica = first.outputs["kmsKeys"]["orders"]["replicas"]["us-west-2"]
        assert f"cancel-key-deletion --key-id {replica} --region us-west-2" in refusal(removed, config)
