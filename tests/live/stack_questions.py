"""What only Azure can say, asked of the deployed dev stack. Each function's docstring is its question."""

import json
from importlib.metadata import version

from keylatch.azure.access.wire import ROLE_GATE
from keylatch.azure.cluster.client import Clusters
from keylatch.azure.roles import ENCRYPTION_USER
from keylatch.core.errors import Failure
from keylatch.provider.waiting import NotYet, Ready

_CLUSTERS_API = "2025-09-01"
_COMPUTE_API = "2024-11-01"


def container_role(report):
    """Is Key Vault Crypto Service Encryption User enough to encrypt a container group?"""
    steps = report.runs["up"].steps if "up" in report.runs else []
    group = next((step for step in steps if step.type.endswith("containerinstance:ContainerGroup")), None)
    if group is None or group.ended is None:
        raise Failure("`up` did not get as far as the container group.")
    if group.failed:
        raise Failure("The container group failed. Its error is among the steps, and may be this role's.")
    made = next(each for each in report.state if each["urn"] == group.urn)
    identity = made["inputs"]["encryptionProperties"]["identity"]
    principal = next(each for each in report.state if each.get("id") == identity)["outputs"]["principalId"]
    gates = (each["inputs"] for each in report.state if each["type"] == ROLE_GATE.token)
    roles = sorted({gate["role"] for gate in gates if gate["principalId"] == principal})
    if roles != [ENCRYPTION_USER.title]:
        raise Failure(f"The group's identity holds {', '.join(roles)}, so its success says nothing of this.")
    return "Yes. The group was created under an identity that was granted that role alone."


def scale_set_identity(clouds, report):
    """Does a scale set's system-assigned identity survive an upgrade of the cluster?"""
    cluster_id = next(each["id"] for each in report.state if each["type"].endswith(":ManagedCluster"))
    calls, clusters = clouds.azure, Clusters(clouds.azure.azure.arm)

    def scale_set():
        def probe():
            found = [each for each in clusters.scale_sets(cluster_id) if each.state == "Succeeded"]
            return Ready(found[0]) if found else NotYet("none is ready")

        return calls.until("the cluster's scale set", probe)

    first = scale_set()
    calls.attempt("the identity", lambda: clusters.switch_identity(first, on_for="live"))
    before = clouds.settled(first.id, _COMPUTE_API)["identity"]["principalId"]

    # A new cluster has the latest node image already, but AKS's default version is not its latest.
    cluster = clouds.settled(cluster_id, _CLUSTERS_API)
    running = cluster["properties"]["currentKubernetesVersion"]
    major, minor = running.split(".")[:2]
    cluster["properties"]["kubernetesVersion"] = wanted = f"{major}.{int(minor) + 1}"
    for pool in cluster["properties"]["agentPoolProfiles"]:
        pool["orchestratorVersion"] = wanted
    clouds.arm("PUT", cluster_id, _CLUSTERS_API, cluster)
    reached = clouds.settled(cluster_id, _CLUSTERS_API)["properties"]["currentKubernetesVersion"]
    if reached == running:
        raise Failure(f"The cluster accepted {wanted}, and still runs {running}.")

    after, upgrade = scale_set(), f"The upgrade from {running} to {reached}"
    if after.principal_id == before:
        return f"Yes. {upgrade} kept it."
    return f"No. {upgrade} {'changed or removed it' if after.id == first.id else 'built a new scale set'}."


def replacements(engine, report):
    """Which inputs make azure-native replace the resources that the dev stack has?"""
    package = f"azure-native@{version('pulumi-azure-native')}"
    schema = json.loads(engine.call("package", "get-schema", package))
    if not schema.get("resources"):
        raise Failure(f"The schema of {package} lists no resources.")
    tokens = sorted({each["type"] for each in report.state} & schema["resources"].keys())
    return "\n".join(f"{token}: {', '.join(replacing_inputs(schema, token)) or 'none'}" for token in tokens)


def replacing_inputs(schema, token):
    def within(properties, enclosing):
        for name, spec in properties.items():
            if spec.get("willReplaceOnChanges"):
                yield name
            kind = spec.get("items", spec).get("$ref", "").removeprefix("#/types/")
            if kind in schema["types"] and kind not in enclosing:
                inner = within(schema["types"][kind].get("properties", {}), {*enclosing, kind})
                yield from (f"{name}.{path}" for path in inner)

    return sorted(within(schema["resources"][token].get("inputProperties", {}), set()))
