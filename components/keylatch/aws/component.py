"""What the AWS components share: where they are, and the plugin that looks there."""

import re
from weakref import WeakKeyDictionary

import pulumi
import pulumi_aws as aws

from keylatch.aws.sign_in import selectors
from keylatch.resources.component import Component
from keylatch.resources.provider import KeylatchProvider, Selectors, provider_beside
from keylatch.rules.key_policy import Home
from keylatch.rules.refusal import Refusal

# Asked once for each provider, however many components use it.
_homes: WeakKeyDictionary[KeylatchProvider, pulumi.Output[Home]] = WeakKeyDictionary()


class AwsComponent(Component):
    home: pulumi.Output[Home]
    """The partition, account and region of the component's `aws` provider."""

    def __init__(
        self, token: str, name: str, opts: pulumi.ResourceOptions | None, renamed_from: str | None
    ) -> None:
        super().__init__(token, name, opts, renamed_from=renamed_from)
        self.plugin = provider_beside("aws", self, self._selectors)
        if self.plugin not in _homes:
            _homes[self.plugin] = self.home
        self.home = _homes[self.plugin]

    def _selectors(self, provider: pulumi.ProviderResource | None) -> Selectors:
        signing_in = selectors(provider)
        asked = pulumi.InvokeOptions(provider=provider)
        # Only the account is kept of the caller, so a preview is the same whoever runs it.
        account = aws.get_caller_identity_output(opts=asked).account_id
        region = aws.get_region_output(opts=asked).region
        self.home = pulumi.Output.all(region, account).apply(lambda both: Home.in_region(*both))
        return {**signing_in, "account": account, "region": region}

    def gated(self, *depends_on: pulumi.Resource) -> pulumi.ResourceOptions:
        """The options of a child that the plugin runs."""
        return self.child(*depends_on, provider=self.plugin)

    def single(self, *depends_on: pulumi.Resource) -> pulumi.ResourceOptions:
        """The options of a child of which AWS holds only one, so that no replacement can come first."""
        return self.child(*depends_on).merge(pulumi.ResourceOptions(delete_before_replace=True))

    def shared_name(self, name: str) -> str:
        """A child's name for what exists once in an account and region, such as an alias.

        A URN holds the parent's type and not its name. So without the component's name in it, the
        child can move to another component as an update, where a new resource would collide.
        """
        provider = self.get_provider("aws:index:Provider")
        return name if provider is None else f"{provider.pulumi_resource_name}/{name}"


def check_lists(args: object, *fields: str) -> None:
    """Python would read a text letter by letter, and make alias/p, alias/r, alias/o and alias/d."""
    for field in fields:
        if isinstance(getattr(args, field), str | pulumi.Output):
            raise Refusal(f"`{field}` takes a plain list, also for one value: {field}=[...].")


def auto_nameable(name: str, also: str = "") -> str:
    """A Pulumi name from which the provider can make one that AWS takes. Some services `also` take more."""
    return re.sub(rf"[^A-Za-z0-9{also}_-]", "-", name)
