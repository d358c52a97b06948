"""One principal is one grant, however the program names it."""

import pulumi
import pytest

from keylatch import azure
from keylatch.testing import deploy

FIRST, SECOND = "3f1c0e52-7d4b-4c1a-9a55-0b6e2f8d9c11", "3f1c0e52-7d4b-4c1a-9a55-0b6e2f8d9c22"
both_models = pytest.mark.parametrize("authorization", ["rbac", "accessPolicies"])
later = pulumi.Output.from_input


def granting(use, authorization="rbac"):
    """The names of the grants that `use` makes, given a group and two secrets."""

    def program():
        group = azure.ResourceGroup("shop", location="eastus2")
        vault = azure.KeyVault("app", resource_group=group, authorization=authorization)
        use(group, vault.add_secret("a", generate=True), vault.add_secret("b", generate=True))

    stack = deploy(program)
    return [each.name for kind in ("RoleAssignment", "AccessPolicy") for each in stack.resources(kind)]


@both_models
def test_an_identity_its_id_and_its_resource_are_one_principal(authorization):
    def use(group, secret, _):
        web = azure.ManagedIdentity("web", resource_group=group, reads=[secret])
        secret.grant_read(web.principal_id)
        secret.grant_read(web.identity)

    (grant,) = granting(use, authorization)
    assert grant.endswith("/web")


@both_models
def test_one_id_under_two_names_is_refused(authorization):
    with pytest.raises(pulumi.RunError, match="grant the same principal"):
        granting(lambda _, a, b: (a.grant_read(FIRST), a.grant_read(later(FIRST))), authorization)


def test_two_outputs_need_a_name_only_for_the_same_grant():
    assert len(granting(lambda _, a, b: (a.grant_read(later(FIRST)), b.grant_read(later(SECOND))))) == 2
    with pytest.raises(pulumi.RunError, match="name that id"):
        granting(lambda _, a, b: (a.grant_read(later(FIRST)), a.grant_read(later(SECOND))))
    named = azure.Principal("ci", SECOND)
    assert len(granting(lambda _, a, b: (a.grant_read(later(FIRST)), a.grant_read(named)))) == 2


@pytest.mark.parametrize(
    ("grantee", "sentence"),
    [
        (lambda _: azure.Principal.of("admins@example.com", "Group"), "is not a principal's object id"),
        (lambda _: azure.Principal.of(FIRST, "group"), "Did you mean 'Group'"),
        (lambda _: azure.Principal.of(later(FIRST), "Group"), "needs a name"),
        (lambda group: azure.ManagedIdentity("web", resource_group=group).id, "Pass a `principal_id`"),
    ],
)
def test_what_is_no_principal_is_refused(grantee, sentence):
    with pytest.raises(pulumi.RunError, match=sentence):
        granting(lambda group, secret, _: secret.grant_read(grantee(group)))
