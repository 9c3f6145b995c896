"""Requires that a namespace admits an install's pods."""

from functools import partial

from webhook.hardware.nvidia.stack import rules
from webhook.hardware.nvidia.stack.requirements import sources
from webhook.hardware.nvidia.stack.requirements.row import (
    DRA,
    DRA_OPERATOR,
    OFF,
    ON,
    ON_GKE,
    ON_TALOS,
    OPERATOR,
    PLUGIN,
    Requirement,
    like,
    unlike,
)

_SYSTEM = {"namespace.name": like("kube-system")}
# The operator sets the label itself with `psa.enabled`, and on OpenShift.
_EXEMPT = {"psa.enabled": ON, "node.distribution": like("openshift"), **_SYSTEM}

_pod_security = partial(
    Requirement,
    rule=rules.PODS_REFUSED,
    of=OPERATOR + DRA_OPERATOR + PLUGIN + DRA,
    unless=_EXEMPT,
    fix="label the namespace `pod-security.kubernetes.io/enforce=privileged`",
)
_quota = partial(
    Requirement,
    rule=rules.PODS_REFUSED,
    where={**ON_GKE, "namespace.has_critical_quota": OFF},
    unless=_SYSTEM,
    must=unlike("system-(node|cluster)-critical"),
    says="GKE refuses critical pods in a namespace that has no ResourceQuota for their priority class",
    fix="add a ResourceQuota whose `scopeSelector` names `system-node-critical` and `system-cluster-critical`",
    source=sources.GKE,
    missing="gpu-operator-quota",
)

ROWS = [
    _pod_security(
        where={"namespace.pod_security": like("baseline|restricted")},
        says="the pods that set GPUs up are refused by their namespace's level of Pod Security",
        source=sources.INSTALLING,
        shows="namespace.pod_security",
    ),
    _pod_security(
        where={**ON_TALOS, "namespace.pod_security": like("")},
        unless={**_EXEMPT, "node.offers_gpus": ON},  # the admin has then changed the default
        says="the pods that set GPUs up are refused by the Pod Security level `baseline`, which is Talos's default",
        source=sources.TALOS,
    ),
    _quota(of=OPERATOR + DRA_OPERATOR, setting="daemonsets.priorityClassName"),
    _quota(of=PLUGIN, setting="priorityClassName"),
    _quota(of=DRA, setting="kubeletPlugin.priorityClassName"),
]
