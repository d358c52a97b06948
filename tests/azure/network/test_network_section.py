"""What `keylatch check` says of networks."""

import pytest

from tests.support.stack_files import mistakes_in

THEIRS = "/subscriptions/5b1e7c52-0000-4000-8000-00000000aaaa/resourceGroups/shared/providers"
SECURITY_GROUP = f"{THEIRS}/Microsoft.Network/networkSecurityGroups/strict"


def network(space="10.1.0.0/16", **subnets):
    return {"network": {"addressSpace": space, "subnets": subnets}}


def rules(*changes):
    listed = [{"name": f"r{n}", "sources": "Internet", "ports": 443} | each for n, each in enumerate(changes)]
    return network(web={"addressPrefix": "10.1.0.0/24", "securityRules": listed}, tools="10.1.1.0/24")


RULES = "network.subnets.web.securityRules"
MISTAKES = [
    (network("10.1.0.5/16"), "network.addressSpace", "Did you mean 10.1.0.0/16?"),
    (network([]), "network.addressSpace", "at least one range"),
    (network(["10.0.0.0/8", "10.1.0.0/16"]), "network.addressSpace", "10.1.0.0/16 overlaps 10.0.0.0/8"),
    (network("169.254.0.0/16"), "network.addressSpace", "link-local"),
    (network(a="10.1.0.0"), "network.subnets.a", "not a valid IPv4 range"),
    (
        network(a="10.2.0.0/24"),
        "network.subnets.a",
        "outside the address space 10.1.0.0/16. 10.1.0.0/24 is free",
    ),
    (network(a="10.1.0.0/22", b="10.1.1.0/24"), "network.subnets.b", "a, 10.1.0.0/22. 10.1.4.0/24 is free"),
    (network(a="10.1.0.0/30"), "network.subnets.a", "smallest subnet is a /29"),
    (network(**{"a-": "10.1.0.0/24"}), "network.subnets.a-", "no dot or hyphen last"),
    (
        network(a={"addressPrefix": "10.1.0.0/24", "securityRules": [], "securityGroup": SECURITY_GROUP}),
        "network.subnets.a",
        "Keep one",
    ),
    (
        network(a={"addressPrefix": "10.1.0.0/24", "routeTable": SECURITY_GROUP}),
        "network.subnets.a.routeTable",
        "Give the id of a Microsoft.Network/routeTables",
    ),
    (
        network(a={"addressPrefix": "10.1.0.0/24", "delegation": "aci"}),
        "network.subnets.a.delegation",
        "like Microsoft.Web/serverFarms",
    ),
    (
        network(a={"addressPrefix": "10.1.0.0/24", "serviceEndpoints": ["Sql"]}),
        "network.subnets.a.serviceEndpoints[0]",
        "like Microsoft.Sql",
    ),
    (rules({"sources": "tols"}), RULES, "one of the subnets tools, web"),
    (rules({"sources": ["Internet", "tools"]}), RULES, "Internet cannot be combined"),
    (rules({"sources": ["tools", "10.1.1.7"]}), RULES, "10.1.1.7 overlaps 10.1.1.0/24"),
    (rules({"ports": 70000}), RULES, "'70000' is not a valid port"),
    (rules({"ports": [80, "70-90"]}), RULES, "overlap earlier ones"),
    (rules({"protocol": "icmp"}), RULES, "ICMP has no ports"),
    (rules({}, {"priority": 100}), RULES, "r0 already has the priority 100"),
    (rules({"priority": 4096}, {}), RULES, "4106 is not between 100 and 4096"),
]


@pytest.mark.parametrize(("values", "path", "words"), MISTAKES, ids=[words for *_, words in MISTAKES])
def test_a_mistake_is_reported_once_where_it_stands(values, path, words):
    mistakes = mistakes_in(values)
    assert list(mistakes) == [path]
    assert words in mistakes[path]
