"""Whether the subscription may make PostgreSQL servers in the stack's region. Many may not, in busy ones."""

from collections.abc import Iterator

from keylatch.azure.postgres.client import Servers
from keylatch.azure.postgres.facts import SERVER
from keylatch.azure.postgres.spec import SERVERS
from keylatch.cli.doctor.azure_subscription import Subscription
from keylatch.cli.doctor.findings import Finding, ok, problem
from keylatch.core.azure_clouds import location_name


def postgres_offer(subscription: Subscription, location: str) -> Iterator[Finding]:
    deployed = subscription.state.outputs_of(SERVER)
    entries = subscription.stack[SERVERS].items()
    if not location or all({entry, each.first_name(entry)} & deployed.keys() for entry, each in entries):
        return
    servers, region = Servers(subscription.calls.azure.arm), location_name(location)
    if subscription.calls.attempt("the offer", lambda: servers.is_restricted(subscription.id, region)):
        yield problem(
            f"This subscription may not make PostgreSQL servers in {region}.",
            "Choose another `azure-native:location` before the first `up`, or ask Azure's support for access "
            "to the region, as a quota request.",
        )
    else:
        yield ok(f"This subscription may make PostgreSQL servers in {region}.")
