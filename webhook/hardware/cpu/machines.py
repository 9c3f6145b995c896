"""What is known of the CPUs of the nodes that a pod may run on."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from webhook.api.builtin import NODE, RUNTIME_CLASS
from webhook.api.context import Context
from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.hardware.cpu import kinds
from webhook.hardware.cpu.kinds import CLASS_PREFIX, ROLE, Topology
from webhook.hardware.cpu.policies import Policy
from webhook.kube import scheduling
from webhook.kube.pods import Pod
from webhook.model.nodes import NodeInfo

_NFD = "feature.node.kubernetes.io/"
_SMT, _NUMA = f"{_NFD}cpu-hardware_multithreading", f"{_NFD}memory-numa"
_WORKERS = {f"{ROLE}worker": ""}


class Machine(NamedTuple):
    """A sort of node. None is unknown."""

    policy: Policy | None
    topology: Topology | None = None
    cpus: int | None = None
    has_smt: bool | None = None
    has_numa: bool = False


class Fleet(NamedTuple):
    selected: list[tuple[Json, Policy]]  # by node selector, the narrowest first
    elsewhere: Policy | None
    nodes: dict[Machine, list[str]]


def kubelet_files(context: Context) -> list[Json]:
    return [each for file in context.table(kinds.KUBELET_FILE).values() for each in (*file.earlier, file.settings)]


def fleet(context: Context) -> Fleet | None:
    """None where nothing shows a policy, as in most clusters. The nodes are then not walked."""
    table, topologies = context.table(kinds.KUBELET_CONFIG), context.table(kinds.TOPOLOGY)
    configs = [each for each in table.values() if "cpuManagerPolicy" in each.settings and not each.is_generated]
    selected = [(each.selector, each.policy) for each in context.table(kinds.PROFILE).values() if each.selector]
    selected += [(each.selector, each.policy) for each in configs if each.selector]
    selected.sort(key=lambda each: each[0] == _WORKERS)  # the nodes of other pools are workers too
    # Files name no nodes, so they are taken to be for all, as long as they agree.
    general = {kinds.KubeletConfig.of_file(each).policy for each in kubelet_files(context)}
    general |= {each.policy for each in configs if not each.selector and not table.watched}
    elsewhere = general.pop() if len(general) == 1 else None
    if not (selected or elsewhere or topologies):
        return None
    nodes: dict[Machine, list[str]] = defaultdict(list)
    for node in context.table(NODE).values():
        policy = next((policy for selector, policy in selected if has_labels(node, selector)), elsewhere)
        labels = node.labels
        has_smt = next((value == "true" for value in ("true", "false") if f"{_SMT}={value}" in labels), None)
        machine = Machine(policy, topologies.get(node.name), node.cpus, has_smt, f"{_NUMA}=true" in labels)
        nodes[machine].append(node.name)
    for _, name in topologies.names():
        if context.table(NODE).get(name) is None:
            nodes[Machine(elsewhere, topologies.get(name))].append(name)
    return Fleet(selected, elsewhere, dict(nodes))


def has_labels(node: NodeInfo, selector: Mapping[str, object]) -> bool:
    labels = node.labels
    return all(f"{key}={value}" in labels for key, value in selector.items())


def for_pod(pod: Pod, context: Context) -> list[Machine]:
    """Each sort of node that suits it. Empty if nothing is known of them."""
    known = context.derived(fleet)
    if known is None:
        return []
    wanted = scheduling.constraints(pod.raw["spec"]) | {"nodeSelector": _selector(pod, context)}
    table = context.table(NODE)
    named = tuple(f"{label}=" for label in scheduling.labels_named(pod.raw["spec"] | wanted))

    def suits(name: str) -> bool:
        node = table.get(name)
        labels = dict(each.split("=", 1) for each in node.labels if each.startswith(named)) if node and named else {}
        return scheduling.suits(wanted, name, labels, ())

    if suiting := [machine for machine, names in known.nodes.items() if any(map(suits, names))]:
        return suiting
    required = dict(_required_labels(wanted))
    if not any(key.startswith(ROLE) for key in required):
        required |= _WORKERS
    matching = (policy for selector, policy in known.selected if selector.items() <= required.items())
    return [Machine(policy)] if (policy := next(matching, known.elsewhere)) else []


def _selector(pod: Pod, context: Context) -> Json:
    """With that of its runtime class, which the API server adds."""
    name = pod.spec.runtime_class or ""
    if runtime_class := context.table(RUNTIME_CLASS).get(name):
        return runtime_class.node_selector | pod.spec.node_selector
    profile = profile_of_class(name, context)
    return (profile.selector if profile else {}) | pod.spec.node_selector


def profile_of_class(name: str, context: Context) -> kinds.PerformanceProfile | None:
    return context.table(kinds.PROFILE).get(name.removeprefix(CLASS_PREFIX)) if name.startswith(CLASS_PREFIX) else None


def _required_labels(wanted: Json) -> Iterator[tuple[str, object]]:
    yield from mapping_at(wanted, "nodeSelector").items()
    for each in mappings_at(wanted["terms"][0], "matchExpressions") if len(wanted["terms"]) == 1 else ():
        values = each.get("values")
        if each.get("operator") == "Exists":  # roles have empty values
            yield text_at(each, "key"), ""
        elif each.get("operator") == "In" and isinstance(values, list) and len(values) == 1:
            yield text_at(each, "key"), values[0]
