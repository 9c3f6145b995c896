"""Says what is known of a node's CPUs: its kubelet's policy, and its topology."""

from collections.abc import Iterator
from typing import NamedTuple

from webhook.api.context import Context
from webhook.api.nodes import has_labels
from webhook.fields import Json
from webhook.hardware.cpu import kinds
from webhook.hardware.cpu.kinds import CLASS_PREFIX, ROLE, Topology
from webhook.hardware.cpu.policies import Policy
from webhook.model.nodes import NodeInfo
from webhook.model.requests import PodRequest

_NFD = "feature.node.kubernetes.io/"
_SMT, _NUMA = f"{_NFD}cpu-hardware_multithreading", f"{_NFD}memory-numa"
_WORKERS = {f"{ROLE}worker": ""}


class Machine(NamedTuple):
    """Holds the CPUs of one node. None is unknown."""

    policy: Policy | None
    topology: Topology | None = None
    cpus: int | None = None
    has_smt: bool | None = None
    has_numa: bool = False


class Policies(NamedTuple):
    selected: list[tuple[Json, Policy]]  # by node selector, the narrowest first
    elsewhere: Policy | None

    def of_node(self, node: NodeInfo) -> Policy | None:
        return next((policy for selector, policy in self.selected if has_labels(node, selector)), self.elsewhere)

    def of_coming_node(self, request: PodRequest) -> Policy | None:
        """Finds the policy of any node that the pod's selectors lead to."""
        required = dict(_required_labels(request))
        if not any(key.startswith(ROLE) for key in required):
            required |= _WORKERS
        matching = (policy for selector, policy in self.selected if selector.items() <= required.items())
        return next(matching, self.elsewhere)


def kubelet_files(context: Context) -> list[Json]:
    return [
        settings for file in context.table(kinds.KUBELET_FILE).values() for settings in (*file.earlier, file.settings)
    ]


def policies(context: Context) -> Policies | None:
    """Finds the policy of each selector. None where nothing shows one, as in most clusters."""
    every = context.table(kinds.KUBELET_CONFIG).values()
    configs = [config for config in every if "cpuManagerPolicy" in config.settings and not config.is_generated]
    selected = [
        (profile.selector, profile.policy) for profile in context.table(kinds.PROFILE).values() if profile.selector
    ]
    selected += [(config.selector, config.policy) for config in configs if config.selector]
    selected.sort(key=lambda pair: pair[0] == _WORKERS)  # the nodes of other pools are workers too
    # Files name no nodes, so they are taken to be for all, unless they disagree or some pool has a config of its own.
    general = {kinds.KubeletConfig.of_file(file).policy for file in kubelet_files(context)}
    elsewhere = general.pop() if len(general) == 1 and all(config.selector for config in configs) else None
    return Policies(selected, elsewhere) if selected or elsewhere or context.table(kinds.TOPOLOGY) else None


def of_node(node: NodeInfo, known: Policies, context: Context) -> Machine:
    labels = node.labels_under(_NFD)
    has_smt = {"true": True, "false": False}.get(labels.get(_SMT, ""))
    topology = context.table(kinds.TOPOLOGY).get(node.name)
    return Machine(known.of_node(node), topology, node.cpus, has_smt, labels.get(_NUMA) == "true")


def profile_of_class(name: str, context: Context) -> kinds.PerformanceProfile | None:
    return context.table(kinds.PROFILE).get(name.removeprefix(CLASS_PREFIX)) if name.startswith(CLASS_PREFIX) else None


def _required_labels(request: PodRequest) -> Iterator[tuple[str, str]]:
    for key, operator, values, *_ in (*request.selector, *(request.terms[0] if len(request.terms) == 1 else ())):
        if operator == "Exists":  # roles have empty values
            yield key, ""
        elif operator == "In" and len(values) == 1:
            yield key, values[0]
