"""Gathers what else the files or the cluster hold that an install depends on."""

import re

from webhook.api.builtin import NAMESPACE, RESOURCE_QUOTA, pod_security
from webhook.api.context import Context
from webhook.api.kinds import CheckTarget
from webhook.api.watches import Gathering
from webhook.fields import Json, mappings_at, text_at
from webhook.hardware.nvidia.gpu_cluster import gpu_cluster_of
from webhook.hardware.nvidia.policy import operator_namespaces, policy_of
from webhook.hardware.nvidia.stack import reading
from webhook.hardware.nvidia.stack.defaults import NFD
from webhook.hardware.nvidia.stack.installs import Install, Program
from webhook.kube.metadata import name_of
from webhook.model.nodes import NodeInfo
from webhook.model.selectors import values_of

_NAMES_NFD = re.compile(r"node-?feature-?discovery|\bnfd\b")
_INSTALLING = ("DaemonSet", "HelmRelease", "HelmChart", "Application", "NodeFeatureDiscovery")


def _plugin_or_mps_daemon(raw: Json) -> Json | None:
    is_one = raw.get("kind") == "DaemonSet" and (reading.runs_mps_daemon(raw) or any(reading.of_daemon_set(raw)))
    return raw if is_one else None


def _nfd(raw: Json) -> Json | None:
    kind = text_at(raw, "kind")
    return raw if kind in _INSTALLING and _NAMES_NFD.search(f"{kind} {name_of(raw)}".lower()) else None


def _namespace_of_critical_quota(raw: Json) -> str | None:
    scopes = mappings_at(raw, "spec", "scopeSelector", "matchExpressions") if raw.get("kind") == "ResourceQuota" else ()
    covers = any(
        scope.get("scopeName") == "PriorityClass"
        and (scope.get("operator") != "In" or "system-node-critical" in values_of(scope))
        for scope in scopes
    )
    return text_at(raw, "metadata", "namespace") if covers else None


DAEMON_SETS = Gathering(
    CheckTarget[Json](name="given device plugins"),
    _plugin_or_mps_daemon,
    lambda text: "/device-plugins" in text or "mps-control" in text,
    noun="device plugin DaemonSet",
)
_NFD_SIGNS = Gathering(
    CheckTarget[Json](name="given NFD"), _nfd, lambda text: "nfd" in text or "eature-discovery" in text
)
_CRITICAL_QUOTAS = Gathering(
    CheckTarget[str](name="given critical quotas"), _namespace_of_critical_quota, lambda text: "scopeSelector" in text
)
GATHERINGS = (DAEMON_SETS, _NFD_SIGNS, _CRITICAL_QUOTAS)


def plugins(context: Context) -> list[Install]:
    return [plugin for raw in context.table(DAEMON_SETS.target).values() for plugin in reading.of_daemon_set(raw)]


def nfd_workers(context: Context) -> list[Install]:
    return [
        worker for raw in context.table(_NFD_SIGNS.target).values() for worker in reading.of_nfd_worker(raw, context)
    ]


def will_label(node: NodeInfo, context: Context) -> bool:
    """Says whether the operator is there, or Node Feature Discovery is and has not yet been to a node."""
    is_awaited = context.table(_NFD_SIGNS.target) and not node.labels_under(NFD)
    return bool(is_awaited or policy_of(context) or gpu_cluster_of(context))


def enforced_level(install: Install, context: Context) -> str | None:
    """Names the Pod Security level of an install's namespace. It is empty without a label, and None if unknown."""
    known = [name for name in _namespaces(install, context) if context.table(NAMESPACE).get(name) is not None]
    return pod_security(context, known[0]) if len(known) == 1 else None


def has_critical_quota(install: Install, context: Context) -> bool | None:
    quotas = context.table(_CRITICAL_QUOTAS.target)
    if quotas.watched and not context.table(RESOURCE_QUOTA).is_listed():
        return None
    own = _namespaces(install, context)
    return any(not own or namespace in ("", *own) for namespace in quotas.values())


def _namespaces(install: Install, context: Context) -> list[str]:
    if install.namespace:
        return [install.namespace]
    is_operator = install.program in (Program.OPERATOR, Program.DRA_OPERATOR)
    return list(dict.fromkeys(operator_namespaces(context))) if is_operator else []
