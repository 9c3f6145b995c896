"""Defines Kubernetes' own kinds, which every feature may check and read."""

from functools import reduce
from typing import Any, NamedTuple

from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.api.findings import Cause
from webhook.api.kinds import CheckTarget, Kind
from webhook.fields import FieldPath, Json
from webhook.kube.limit_ranges import UNLIMITED, LimitRange
from webhook.kube.metadata import Namespace
from webhook.kube.pods import Container, Pod
from webhook.kube.runtime_classes import RuntimeClass
from webhook.model.autoscalers import of_node_pool
from webhook.model.nodes import NodeInfo


class Workload(NamedTuple):
    """Holds a pod or pod template, with the object around it."""

    kind: Kind[Any]
    raw: Json
    path: FieldPath
    pod: Pod


class Debugging(NamedTuple):
    """Holds a running pod, with the ephemeral containers that are being added to it."""

    pod: Pod
    containers: list[tuple[FieldPath, Container]]


# Its checks also get every pod template.
POD = Kind(name="Pod", group="", plural="pods", namespaced=True, view=lambda raw: Pod.of(raw, ""), template=())
# Its checks also get bare config files, and the configs inside Helm values.
CONFIG_MAP = Kind(
    name="ConfigMap", group="", plural="configmaps", namespaced=True, view=ConfigMap.of, refused_for=(Cause.UNUSABLE,)
)
NODE = Kind(
    name="Node",
    group="",
    plural="nodes",
    namespaced=False,
    view=NodeInfo.of,
    merge=NodeInfo.laid_over,
    refused_for=(Cause.UNUSABLE, Cause.DISAGREEMENT),  # a label acts at once, and can always be written last
)
NODE_POOL = Kind(
    name="NodePool",
    group="karpenter.sh",
    plural="nodepools",
    namespaced=False,
    view=of_node_pool,
    may_be_forbidden=True,
    signs=(),
)
NAMESPACE = Kind(name="Namespace", group="", plural="namespaces", namespaced=False, view=Namespace.of)
LIMIT_RANGE = Kind(name="LimitRange", group="", plural="limitranges", namespaced=True, view=LimitRange.of)
RESOURCE_QUOTA = Kind[Json](
    name="ResourceQuota", group="", plural="resourcequotas", namespaced=True, view=dict, may_be_forbidden=True
)
RUNTIME_CLASS = Kind(
    name="RuntimeClass", group="node.k8s.io", plural="runtimeclasses", namespaced=False, view=RuntimeClass.of, signs=()
)

WORKLOAD = CheckTarget[Workload](name="workload")
DEBUGGING = CheckTarget[Debugging](name="debugging")
POD_STATUS = CheckTarget[Json](name="pod status")
# Every ConfigMap, bare config and set of embedded configs in the files, even one that a later one replaces.
GIVEN_CONFIGS = CheckTarget[ConfigMap](name="given configs")
# The objects in the files that install or configure an autoscaler.
GIVEN_AUTOSCALERS = CheckTarget[bool](name="given autoscalers")


def pod_security(context: Context, namespace: str) -> str | None:
    """Names the level that a namespace enforces."""
    known = context.table(NAMESPACE).get(namespace)
    return known.pod_security if known else None


def limit_range(context: Context, namespace: str) -> LimitRange | None:
    """Joins all of a namespace's LimitRanges.

    None only for a cluster that we cannot see: files are taken to hold all.
    """
    table = context.table(LIMIT_RANGE)
    if table.watched and not table.is_listed() and not table:
        return None
    ranges = table.in_namespace(namespace)
    return reduce(LimitRange.joined, ranges) if ranges else UNLIMITED
