"""An identity that jobs of GitHub Actions sign in as, with no secret.

Builds: a managed identity, a federated credential for each subject, and its roles on the subscription.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import pulumi
from pulumi_azure_native import managedidentity

from keylatch.azure.access.grants import ScopeGrants
from keylatch.azure.base.provider import azure_plugin
from keylatch.azure.identity.component import ManagedIdentity, ManagedIdentityArgs
from keylatch.azure.resource_group.component import ResourceGroup
from keylatch.azure.roles import RoleUse
from keylatch.cli.bootstrap import github
from keylatch.core.component import Component
from keylatch.core.spec import Tags


@dataclass(frozen=True, kw_only=True)
class PipelineIdentityArgs:
    resource_group: ResourceGroup
    subjects: Sequence[str]
    """Compared exactly, letter case included."""
    audience: str
    on_subscription: Sequence[RoleUse] = ()
    tags: Tags


class PipelineIdentity(Component):
    def __init__(
        self, name: str, args: PipelineIdentityArgs, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("keylatch:azure:PipelineIdentity", name, opts)
        group = args.resource_group
        identity = ManagedIdentity(
            name, ManagedIdentityArgs(resource_group=group, tags=args.tags), self.child_options()
        )
        self.principal, self.client_id = identity.principal, identity.client_id

        # Azure rejects parallel writes to one identity's credentials.
        written: list[pulumi.Resource] = []
        for number, subject in enumerate(args.subjects, 1):
            credential = managedidentity.FederatedIdentityCredential(
                f"{name}/github-{number}",
                federated_identity_credential_resource_name=f"github-{number}",
                resource_group_name=group.name,
                resource_name_=identity.name,
                issuer=github.ISSUER,
                subject=subject,
                audiences=[args.audience],
                opts=self.child_options(*written),
            )
            written.append(credential)

        subscription = pulumi.Output.concat("/subscriptions/", azure_plugin(self).selector("subscription_id"))
        grants = ScopeGrants(self, subscription)
        for use in args.on_subscription:
            grants.grant(identity, use)
        self.register_outputs({"clientId": self.client_id})
