"""Reads the GPUCluster, which takes the ClusterPolicy's place where the operator runs the DRA driver (from v26.7).

The operator then runs no toolkit, device plugin, GPU feature discovery or mig-manager, and creates no RuntimeClass.
"""

from typing import NamedTuple

from webhook.api.context import Context
from webhook.api.implied import INCOMPLETE
from webhook.api.kinds import Kind
from webhook.fields import Json, mapping_at, text_at
from webhook.kube.metadata import name_of


class GpuCluster(NamedTuple):
    name: str
    namespace: str  # the operator's, from the status
    spec: Json
    is_of_values: bool

    @classmethod
    def of(cls, raw: Json) -> "GpuCluster":
        is_of_values = INCOMPLETE in mapping_at(raw, "metadata", "annotations")
        return cls(name_of(raw), text_at(raw, "status", "namespace"), mapping_at(raw, "spec"), is_of_values)

    def laid_over(self, earlier: "GpuCluster") -> "GpuCluster":
        return self._replace(namespace=self.namespace or earlier.namespace)


GPU_CLUSTER = Kind(
    name="GPUCluster",
    group="nvidia.com",
    version="v1alpha1",
    plural="gpuclusters",
    namespaced=False,
    view=GpuCluster.of,
    merge=GpuCluster.laid_over,
    singleton=True,
    may_be_forbidden=True,
)


def gpu_cluster_of(context: Context) -> GpuCluster | None:
    return next(iter(context.table(GPU_CLUSTER).values()), None)
