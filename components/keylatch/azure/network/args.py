"""What a `Network` is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pulumi

from keylatch.azure.network.security_rules import SecurityRule
from keylatch.azure.resource_group.component import ResourceGroup
from keylatch.core.spec import Tags
from keylatch.rules.subnet_uses import SubnetUse


@dataclass(frozen=True, kw_only=True)
class SubnetArgs:
    address_prefix: str
    uses: Sequence[SubnetUse] = ()
    """All that will use it. Its delegation, service endpoints and way out follow from these."""
    delegation: str | None = None
    """For a service that is not among `uses`, such as `Microsoft.Web/serverFarms`."""
    service_endpoints: Sequence[str] = ()
    """Beside those that `uses` need."""
    nat_gateway: bool | None = None
    """Defaults to whether a use needs a way out that no route table gives."""
    route_table_id: pulumi.Input[str] | None = None
    security_rules: Sequence[SecurityRule] | None = None
    """Even an empty list gives the subnet a security group, with Azure's default rules."""
    security_group_id: pulumi.Input[str] | None = None
    """A group of your own, in place of `security_rules`."""
    renamed_from: str | None = None
    """The subnet keeps the name in Azure that it was created with."""


@dataclass(frozen=True, kw_only=True)
class NetworkArgs:
    resource_group: ResourceGroup
    address_space: Sequence[str]
    subnets: Mapping[str, SubnetArgs] = field(default_factory=dict)
    dns_servers: Sequence[str] = ()
    """Defaults to Azure's own."""
    name: str | None = None
    """Defaults to the component's name with a random suffix."""
    allow_replace: bool = False
    tags: Tags | None = None
