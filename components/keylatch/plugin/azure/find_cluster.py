"""Reads the version and the pools of a deployed cluster, which AKS moves by itself."""

from keylatch.cloud.azure.arm import Json
from keylatch.cloud.azure.clusters import Clusters
from keylatch.plugin.azure.worker import AzureWorker
from keylatch.plugin.handler import Function
from keylatch.schema.clusters import FIND_CLUSTER, FoundCluster, FoundPool
from keylatch.schema.foundations import ById


class FindCluster(AzureWorker, Function[ById, FoundCluster]):
    type = FIND_CLUSTER

    def call(self, arguments: ById) -> FoundCluster:
        cluster = self.attempt("the cluster", lambda: Clusters(self.azure.arm).find(arguments.id))
        if cluster is None:
            return FoundCluster()
        properties = cluster["properties"]
        return FoundCluster(
            version=properties.get("currentKubernetesVersion") or "",
            pools={pool["name"]: _pool(pool) for pool in properties.get("agentPoolProfiles") or ()},
        )


def _pool(profile: Json) -> FoundPool:
    scales = profile.get("enableAutoScaling")
    return FoundPool(
        count=profile.get("count") or 0,
        vm_size=profile.get("vmSize"),
        min_count=profile.get("minCount", 0) if scales else None,
        max_count=profile.get("maxCount") if scales else None,
        version=profile.get("currentOrchestratorVersion") or "",
        labels=profile.get("nodeLabels") or {},
        taints=profile.get("nodeTaints") or [],
    )
