"""Answers what a requirement asks about: a node, the cluster around an install, or one of its settings.

Each answer is a text, or None if it is not known.
"""

from collections.abc import Callable
from typing import NamedTuple

from webhook.api.context import Context
from webhook.hardware.nvidia import cards, cuda
from webhook.hardware.nvidia.names import DOMAIN
from webhook.hardware.nvidia.policy import policy_of
from webhook.hardware.nvidia.stack import neighbours, reading
from webhook.hardware.nvidia.stack.installs import Install
from webhook.hardware.nvidia.versions import numbers
from webhook.model.nodes import NodeInfo
from webhook.model.platforms import Platform

NODE, LABEL = "node.", "node.label."


class Facts(NamedTuple):
    install: Install
    node: NodeInfo
    context: Context
    systems: frozenset[str]  # of the nodes that are to run one image of the install

    def get(self, name: str) -> str | None:
        if name.startswith(LABEL):
            key = name.removeprefix(LABEL)
            return (self.node.label(key) or "") if self.node.knows_label(key) else None
        if name.startswith(NODE) and name.removeprefix(NODE) in Platform._fields:
            return getattr(self.node.platform, name.removeprefix(NODE)) or None
        if name not in _WORKED_OUT:
            return self.install.setting(name).text
        answer = _WORKED_OUT[name](self)
        return str(answer).lower() if isinstance(answer, bool) else answer


def system_of(node: NodeInfo) -> str:
    """Names a node's system as the tag of a driver image does. OpenShift gets one DaemonSet for each of its own."""
    os, version = node.platform.os, node.platform.os_version
    if os == "rhcos" or not (os and version):
        return ""
    return os + (version.partition(".")[0] if os in ("rhel", "rocky", "ol") else version)


def _card(facts: Facts) -> str | None:
    capability = cuda.capability_of(facts.node)
    return ".".join(map(str, capability)) if capability else None


def _has_own_driver(facts: Facts) -> bool | None:
    """Says whether a node has a driver at work that no operator has put there."""
    label = f"{DOMAIN}gpu.deploy.driver"
    works = cards.offers_gpus(facts.node) or cuda.driver_of(facts.node)
    return bool(works and not facts.node.label(label)) if facts.node.knows_label(label) else None


def _operator(facts: Facts) -> Install | None:
    policy = policy_of(facts.context)
    return reading.operator_of(policy) if policy and policy.is_whole else None


def _operator_runs_driver(facts: Facts) -> bool | None:
    operator = _operator(facts)
    return operator.is_on("driver.enabled") and reading.takes_a_driver(operator, facts.node) if operator else None


def _operator_keeps_runc(facts: Facts) -> bool | None:
    """Says whether the operator's toolkit sets NVIDIA's runtime up, without making it the default."""
    if (operator := _operator(facts)) is None:
        return None
    wish = operator.setting("toolkit.env.NVIDIA_RUNTIME_SET_AS_DEFAULT").text
    is_native = numbers(operator.version) >= (25, 10) and operator.is_on("cdi.enabled")
    edits_runtime = operator.is_on("toolkit.enabled") and not operator.is_on("cdi.nriPluginEnabled")
    return is_native and edits_runtime and wish in ("", "false")


_WORKED_OUT: dict[str, Callable[[Facts], str | bool | None]] = {
    "node.card": _card,
    "node.card_name": lambda facts: cuda.card_name_of(facts.node) or f"compute capability {_card(facts)}",
    "node.has_own_driver": _has_own_driver,
    "node.defaults_to_nvidia": lambda facts: "nvidia" in facts.node.platform.default_handler,
    "node.offers_gpus": lambda facts: cards.offers_gpus(facts.node),
    "node.runtime_name": lambda facts: f"{facts.node.platform.runtime} {facts.node.platform.runtime_version}",
    "node.systems": lambda facts: ", ".join(sorted(facts.systems)),
    "node.operator_runs_driver": _operator_runs_driver,
    "operator.release": lambda facts: facts.install.version or None,
    "operator.keeps_runc": _operator_keeps_runc,
    "namespace.name": lambda facts: facts.install.namespace,
    "namespace.pod_security": lambda facts: neighbours.enforced_level(facts.install, facts.context),
    "namespace.has_critical_quota": lambda facts: neighbours.has_critical_quota(facts.install, facts.context),
}
