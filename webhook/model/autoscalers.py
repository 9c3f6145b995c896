"""Reads the signs that nodes may come which are not there yet. It knows no instance types."""

import re

from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.kube.metadata import labels_of, name_of
from webhook.model.nodes import ANY_LABEL, NodeInfo, Taint, grouped
from webhook.model.selectors import values_of

NODE_POOL_LABEL = "karpenter.sh/nodepool"
KARPENTER = "karpenter.sh/"
STATUS_NAMESPACE, STATUS_NAME = "kube-system", "cluster-autoscaler-status"

_GROUPS = ("autoscaling.openshift.io/", "autoscaling.x-k8s.io/", "karpenter.sh/v1alpha", "karpenter.sh/v1beta")
_MACHINE_GROUP = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
_PROGRAM = "cluster-autoscaler"
_SIGN = re.compile(rf"""name["']? *: *["']?[-\w]*{_PROGRAM}|{"|".join(map(re.escape, (*_GROUPS, _MACHINE_GROUP)))}""")


def of_node_pool(raw: Json) -> NodeInfo:
    """Describes any node that a Karpenter NodePool may make. Pods need not tolerate its `startupTaints`."""
    template = mapping_at(raw, "spec", "template")
    requirements = mappings_at(template, "spec", "requirements")
    return NodeInfo(
        name_of(raw),
        grouped(labels_of(template) | {NODE_POOL_LABEL: name_of(raw)}),
        taints=Taint.all_of(mapping_at(template, "spec")),
        open_labels=ANY_LABEL,
        choices=tuple((text_at(one, "key"), values_of(one)) for one in requirements if one.get("operator") == "In"),
        kind="NodePool",
    )


def may_have_sign(text: str) -> bool:
    """Says whether a document is worth parsing for `is_sign`."""
    return ("autoscal" in text or KARPENTER in text) and bool(_SIGN.search(text))


def is_sign(raw: Json) -> bool:
    """Says whether an object installs or configures an autoscaler whose nodes we cannot foresee."""
    return (
        _PROGRAM in name_of(raw)
        or text_at(raw, "apiVersion").startswith(_GROUPS)
        or _MACHINE_GROUP in mapping_at(raw, "metadata", "annotations")
    )
