"""An edit that would replace what holds keys or data is refused, by a verdict on the whole edit."""

import pulumi
import pytest

from keylatch import azure
from keylatch.core.guard_facts import edits, migrated
from keylatch.testing import deploy
from tests.support.edits import EVERY_SORT, after, edited, only
from tests.support.stack_files import PLACES

CLUSTER = only("vaults") | {"clusters": {"main": {"diskEncryptionKey": "app/data"}}}


@pytest.fixture(scope="module")
def everything():
    return deploy(EVERY_SORT)


def test_a_replacement_is_refused_with_its_cause_and_its_fix():
    with pytest.raises(pulumi.RunError) as refusal:
        after(only("logWorkspaces"), edited(only("logWorkspaces"), "logWorkspaces/logs/name", "shop-logs"))
    assert str(refusal.value) == (
        "This edit would replace the log workspace logs, because `name` changes from unset to shop-logs. "
        "Its logs would not move to the new one. Undo the edit, or set `allowReplace: true` on it for one "
        "`up` if you mean it."
    )


def test_consent_to_replace_the_group_is_none_for_what_it_holds(everything):
    config = EVERY_SORT | {"resourceGroup": {"name": "other", "allowReplace": True}}
    with pytest.raises(pulumi.RunError) as refusal:
        after(everything, config, preview=True)
    held = ("vault app", "vault policies", "storage account records", "server orders", "cluster main")
    for subject in (*held, "registry images", "log workspace logs", "network network"):
        assert f"replace the {subject}, because `resourceGroup` changes from /sub" in str(refusal.value)


@pytest.mark.parametrize(
    ("changes", "sentence"),
    [
        ({"network/name": "other", "network/allowReplace": True}, "the cluster main, because `subnet`"),
        (
            {"vaults/app/name": "other", "vaults/app/allowReplace": True},
            "`diskEncryptionKey` changes from app",
        ),
        ({"clusters/main/diskEncryptionKey": "app/spare"}, "keys/spare, which is permanent"),
        ({"clusters/main/systemPool/zones": [1, 2]}, "`systemPool.zones` changes from unset to 1,2"),
        ({"postgres/orders/databases/shop/name": "other"}, "the database shop of the server orders"),
        ({"vaults/app/keys/spare/name": "other"}, "To keep it, set `name: spare`"),
        ({"vaults/app/softDeleteRetentionDays": 7, "vaults/app/allowReplace": True}, "which is permanent"),
        ({"kmsKeys/mail/multiRegion": True}, "the KMS key mail, because `multiRegion`"),
        ({"resourceGroup/existing": "shop"}, "`existing` changes from false to true"),
    ],
)
def test_what_an_edit_would_lose_is_known_before_anything_is_written(everything, changes, sentence):
    config = EVERY_SORT
    for path, value in changes.items():
        config = edited(config, path, value)
    with pytest.raises(pulumi.RunError, match=sentence):
        after(everything, config, preview=True)


def test_a_vault_with_another_name_is_made_before_the_old_one_goes():
    config = edited(only("vaults"), "vaults/app/name", "shop-1")
    moved = edited(edited(config, "vaults/app/name", "shop-2"), "vaults/app/allowReplace", True)
    asked = {}

    def note(args):
        asked[args.type_, args.name] = args.opts.delete_before_replace

    def program():
        from keylatch.environment import deploy as deploy_environment

        pulumi.runtime.register_stack_transformation(note)
        deploy_environment()

    after(config, moved, program=program)
    assert asked["azure-native:keyvault:Vault", "app"] is False


def test_no_consent_makes_the_stacks_own_group_an_existing_one():
    config = only("vaults") | {"resourceGroup": {"name": "shop"}}
    with pytest.raises(pulumi.RunError, match="Calling it `existing` would delete it"):
        after(config, config | {"resourceGroup": {"existing": "Shop", "allowReplace": True}})


def test_a_permanent_setting_may_be_added():
    config = edited(CLUSTER, "clusters/main/etcdEncryptionKey", "app/spare")
    guard = after(CLUSTER, config).resource("main/guard")
    assert guard.inputs["permanent"]["etcdEncryptionKey"].endswith("/keys/spare")


def test_in_python_nothing_is_replaced_while_a_later_component_objects():
    def program(group_name, **consent):
        def declare():
            group = azure.ResourceGroup(
                "shop", azure.ResourceGroupArgs(location="eastus2", name=group_name, **consent)
            )
            # A look-up lets the engine start on the group.
            azure.ExistingVault("other", azure.ExistingVaultArgs(vault="other"))
            azure.Registry("images", azure.RegistryArgs(resource_group=group))

        return declare

    written = []
    outputs = {"azure-native:resources:ResourceGroup": lambda call: written.append(call) or {}}
    first = deploy(program("one"))
    with pytest.raises(pulumi.RunError, match="would replace the registry images"):
        deploy(program("two", allow_replace=True), after=first, outputs=outputs)
    assert written == []


def test_a_secret_fact_is_compared_and_never_shown():
    def program(name):
        args = lambda: azure.ResourceGroupArgs(location="eastus2", name=pulumi.Output.secret(name))  # noqa: E731
        return lambda: azure.ResourceGroup("shop", args())

    with pytest.raises(pulumi.RunError, match="`name` changes from sha256:") as refusal:
        deploy(program("second-name"), config=PLACES, after=deploy(program("first-name")))
    assert "-name" not in str(refusal.value)


def test_a_fact_that_only_one_side_has_is_no_edit():
    assert edits({"name": "a", "dropped": "x"}, {"name": "a", "added": "y"}) == ""


@pytest.mark.parametrize(
    ("stored", "facts"),
    [
        (
            {"its name": "shop (existing)", "its subscription": "s"},
            {"name": "shop", "existing": "true", "subscription": "s"},
        ),
        ({"material": "imported (SHA-256 0a1b...)"}, {"material": "sha256:0a1b"}),
        (
            {"its subnet": "AKS's own", "its disks' key": "Azure's"},
            {"subnet": "", "customerManagedKey": "false"},
        ),
        ({"`systemPool.zones`": "[]"}, {"systemPool.zones": ""}),
        ({"its name": {"ciphertext": "..."}}, {}),
    ],
)
def test_facts_of_format_1_that_the_recorded_state_lacks(stored, facts):
    assert migrated(stored) == migrated(facts) == facts


def test_a_thing_may_be_given_the_name_that_it_has():
    first = deploy(only("vaults"))
    name = first.outputs["vaults"]["app"]["name"]
    assert (
        after(first, edited(only("vaults"), "vaults/app/name", name)).outputs["vaults"]["app"]["name"] == name
    )


def test_consent_to_replace_that_nothing_uses_is_warned_of():
    config = only("logWorkspaces")
    (warning,) = after(config, edited(config, "logWorkspaces/logs/allowReplace", True)).warnings
    assert "Nothing replaces the log workspace logs" in warning


def test_a_key_is_adopted_in_the_place_of_another_only_with_consent():
    config = PLACES | {"kmsKeys": {"orders": {}}}
    arn = "arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab"
    with pytest.raises(pulumi.RunError, match="has a key already"):
        after(config, edited(config, "kmsKeys/orders/adopt", arn))


def registry_in(entry, *parents, **group):
    def program():
        parent = None
        for each in parents:
            parent = pulumi.ComponentResource(
                f"shop:index:{each}", each, opts=pulumi.ResourceOptions(parent=parent)
            )
        made = azure.ResourceGroup(
            entry, azure.ResourceGroupArgs(**group), pulumi.ResourceOptions(parent=parent)
        )
        azure.Registry("images", azure.RegistryArgs(resource_group=made))

    return program


@pytest.mark.parametrize(
    ("program", "sentence"),
    [
        (registry_in("shared", "Inner", existing="shop"), "Calling it `existing` would delete it"),
        (registry_in("other", "Inner", location="eastus2", name="shop"), "If you renamed the resource group"),
    ],
)
def test_in_python_a_group_does_not_go_from_under_what_it_holds(program, sentence):
    with pytest.raises(pulumi.RunError, match=sentence):
        deploy(program, after=deploy(registry_in("shop", "Inner", location="eastus2", name="shop")))
