"""The Pulumi program behind `keylatch bootstrap`.

Builds, in a resource group of its own:
- an identity that deploys and one that previews, and a role for each if the stack uses AWS;
- versioned storage that only Entra identities can open, with a container for the stack's state;
- a vault with the key that encrypts the stack's secrets.
"""

from collections.abc import Mapping, Sequence

import pulumi

from keylatch.azure.access.principal import Principal
from keylatch.azure.resource_group.component import ResourceGroup, ResourceGroupArgs
from keylatch.azure.storage.component import BlobContainerArgs, Storage, StorageArgs
from keylatch.azure.vault.args import KeyVaultArgs
from keylatch.azure.vault.component import KeyVault
from keylatch.azure.vault.object_args import KeyArgs
from keylatch.cli.bootstrap import github, rights
from keylatch.cli.bootstrap.pipeline_identity import PipelineIdentity, PipelineIdentityArgs
from keylatch.cli.bootstrap.plan import OWN_CONTAINER, STATE_CONTAINER, Plan
from keylatch.core.azure_clouds import cloud_named
from keylatch.core.ownership import STACK_TAG


def deploy() -> None:
    plan = Plan.model_validate_json(pulumi.Config().require("plan"))
    tags = {**plan.tags, STACK_TAG: f"{pulumi.get_project()}/{pulumi.get_stack()}"}
    kept = pulumi.ResourceOptions(protect=True)
    people = [Principal.of(object_id, kind) for object_id, kind in plan.people.items()]
    repository = github.Repository(plan.repository)
    subjects = {
        role: [*map(repository.subject, names)]
        for role, names in github.environments(pulumi.get_stack()).items()
    }

    group = ResourceGroup(
        "bootstrap", ResourceGroupArgs(name=plan.resource_group, location=plan.location, tags=tags), kept
    )
    identities = {
        role: PipelineIdentity(
            role,
            PipelineIdentityArgs(
                resource_group=group,
                subjects=subjects[role],
                audience=cloud_named(plan.cloud).exchange_audience,
                on_subscription=rights.ON_SUBSCRIPTION[role],
                tags=tags,
            ),
        )
        for role in subjects
    }
    state = BlobContainerArgs(writers=[*people, identities["deployer"]], readers=[identities["previewer"]])
    storage = Storage(
        "state",
        StorageArgs(
            resource_group=group,
            redundancy=plan.redundancy,
            entra_only=True,
            versioning=True,
            soft_delete_days=30,
            containers={STATE_CONTAINER: state, OWN_CONTAINER: BlobContainerArgs(writers=people)},
            tags=tags,
        ),
        kept,
    )
    keys = {"stack-secrets": KeyArgs(operations=("encrypt", "decrypt"))}
    vault = KeyVault(
        "pulumi", KeyVaultArgs(resource_group=group, deployers=people, keys=keys, tags=tags), kept
    )
    key = vault.key("stack-secrets")
    for identity in identities.values():
        key.grant_decrypt(identity)

    roles = _aws_roles(plan, subjects, tags) if plan.uses_aws else {}
    pipelines = {
        role: {
            "clientId": each.client_id,
            "principalId": each.principal.object_id,
            "roleArn": roles.get(role),
        }
        for role, each in identities.items()
    }
    pulumi.export(
        "result",
        {"plan": plan.to_wire(), "storageAccount": storage.name, "keyUrl": key.id, "pipelines": pipelines},
    )


def _aws_roles(
    plan: Plan, subjects: Mapping[str, Sequence[str]], tags: Mapping[str, str]
) -> dict[str, pulumi.Output[str]]:
    from pulumi_aws import iam

    from keylatch.aws.base.component import auto_nameable
    from keylatch.cli.bootstrap.pipeline_role import PipelineRole, PipelineRoleArgs

    # An account has one provider for GitHub, which other stacks' roles may come to trust.
    provider_arn: pulumi.Input[str] = plan.github_provider or (
        iam.OpenIdConnectProvider(
            "github",
            url=github.ISSUER,
            client_id_lists=[github.AWS_AUDIENCE],
            tags=tags,
            opts=pulumi.ResourceOptions(retain_on_delete=True),
        ).arn
    )
    # IAM takes 64 characters, of which the role and Pulumi's suffix need 18.
    prefix = auto_nameable(plan.resource_group.removesuffix("-bootstrap"))[:46]
    return {
        role: PipelineRole(
            f"{prefix}-{role}",
            PipelineRoleArgs(
                provider_arn=provider_arn, subjects=trusted, statements=rights.IN_AWS[role], tags=tags
            ),
        ).arn
        for role, trusted in subjects.items()
    }
