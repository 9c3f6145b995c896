"""Holds an object in a file to the shape that an API server guarantees, and that diagnoses rely on."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from webhook.errors import UserError
from webhook.fields import Json, path_text, text_at
from webhook.kube.decoding import DecodeError
from webhook.kube.metadata import label_of
from webhook.kube.pods import Pod

_NAMESPACED = frozenset(
    "Pod Deployment ReplicaSet StatefulSet DaemonSet Job CronJob ReplicationController Event ConfigMap Service "  # noqa: SIM905
    "ServiceAccount ResourceQuota LimitRange PersistentVolumeClaim ResourceClaim ResourceClaimTemplate".split()
)
_Time = Annotated[datetime, Meta(tz=True)] | None


class _Owner(Struct, rename="camel"):
    api_version: str
    kind: str
    name: str
    uid: str = ""


class _Metadata(Struct, rename="camel"):
    namespace: str | None = None
    uid: str = ""
    creation_timestamp: _Time = None
    owner_references: list[_Owner] | None = None


class _Condition(Struct, rename="camel"):
    type: str
    status: str
    last_heartbeat_time: _Time = None
    last_transition_time: _Time = None


class _Run(Struct, rename="camel"):
    exit_code: int = 0
    started_at: _Time = None


class _State(Struct):
    running: _Run | None = None
    terminated: _Run | None = None
    waiting: dict[str, Any] | None = None


class _ContainerStatus(Struct, rename="camel"):
    name: str
    restart_count: int = 0
    state: _State = msgspec.field(default_factory=_State)
    last_state: _State | None = None


class _Container(Struct):
    name: str
    image: str = ""


class _Expression(Struct):
    values: list[str] | None = None


class _Selector(Struct, rename="camel"):
    match_expressions: list[_Expression] | None = None


class _Term(Struct, rename="camel"):
    """An affinity term, or a spread constraint."""

    topology_key: str
    label_selector: _Selector | None = None
    namespaces: list[str] | None = None
    match_label_keys: list[str] | None = None
    mismatch_label_keys: list[str] | None = None
    max_skew: int = 1
    min_domains: int | None = None


class _Terms(Struct):
    required: list[_Term] | None = msgspec.field(default=None, name="requiredDuringSchedulingIgnoredDuringExecution")


class _Affinity(Struct, rename="camel"):
    pod_affinity: _Terms | None = None
    pod_anti_affinity: _Terms | None = None


class _PodSpec(Struct, rename="camel"):
    containers: Annotated[list[_Container], Meta(min_length=1)]
    init_containers: list[_Container] | None = None
    node_selector: dict[str, str] | None = None
    affinity: _Affinity | None = None
    topology_spread_constraints: list[_Term] | None = None
    priority: int | None = None


class _Named(Struct):
    name: str


class _PodStatus(Struct, rename="camel"):
    start_time: _Time = None
    conditions: list[_Condition] | None = None
    container_statuses: list[_ContainerStatus] | None = None
    init_container_statuses: list[_ContainerStatus] | None = None
    resource_claim_statuses: list[_Named] | None = None


class _Object(Struct):
    metadata: _Metadata


class _Pod(_Object):
    spec: _PodSpec
    status: _PodStatus | None = None


class _Template(Struct):
    spec: _PodSpec


class _WorkloadSpec(Struct):
    template: _Template


class _Workload(_Object):
    spec: _WorkloadSpec


class _Counts(Struct):
    replicas: int = 0


class _Deployment(_Object):
    status: _Counts | None = None


class _NodeStatus(Struct):
    conditions: list[_Condition] | None = None


class _Node(_Object):
    status: _NodeStatus | None = None


class _ClaimSpec(Struct, rename="camel"):
    access_modes: list[str] | None = None


class _Claim(_Object):
    spec: _ClaimSpec


_SHAPES: dict[tuple[str, str], type[_Object]] = {
    ("v1", "Pod"): _Pod,
    ("v1", "Node"): _Node,
    ("apps/v1", "Deployment"): _Deployment,
    ("v1", "PersistentVolumeClaim"): _Claim,
    ("apps/v1", "DaemonSet"): _Workload,
}


def as_stored(raw: Json, namespace: str) -> Json:
    """Gives the object with what storing it would add: a namespace, a UID and, if it has a status, a version."""
    shape = _SHAPES.get((raw["apiVersion"], raw["kind"]), _Object)
    try:
        msgspec.convert(raw, shape)
        if shape is _Pod:
            Pod.of(raw, "")
    except DecodeError as failure:
        path, expected, _ = failure.wrong_types[0]
        raise UserError(f"cannot use {label_of(raw)} as context: `{path_text(path)}` must be {expected}") from None
    except msgspec.ValidationError as failure:
        raise UserError(f"cannot use {label_of(raw)} as context: {failure}") from None
    added = {} if "uid" in raw["metadata"] else {"uid": label_of(raw)}
    if shape is _Pod and raw.get("status") and "resourceVersion" not in raw["metadata"]:
        added["resourceVersion"] = "0"  # by which the model knows that admission is behind it
    if raw["kind"] in _NAMESPACED and not text_at(raw, "metadata", "namespace"):
        added["namespace"] = namespace
    return raw | {"metadata": raw["metadata"] | added} if added else raw
