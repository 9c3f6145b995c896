"""The workloads that a change leaves with no node."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from webhook.api.builtin import NODE
from webhook.api.context import Context
from webhook.fields import Json, mapping_at, text_at
from webhook.hardware.nvidia.changes import Change, gpu_offers
from webhook.hardware.nvidia.gpu_labels import GpuLabels, gpu_labels_of
from webhook.hardware.nvidia.names import DOMAIN, GPU, is_gpu
from webhook.hardware.nvidia.node_states import NodeState, state_of
from webhook.kube import scheduling
from webhook.kube.pods import Pod

_PRODUCT = f"{DOMAIN}gpu.product"
Workloads = Mapping[str, Sequence[Pod]]


class Stranded(NamedTuple):
    object: str
    resource: str


class _Host(NamedTuple):
    name: str
    labels: Mapping[str, str]
    taints: Sequence[Json]
    offers: Mapping[str, int] | None  # None: not known


class Hosts:
    """The GPU nodes of one state, indexed so that a workload looks at few of them."""

    def __init__(self, context: Context, taints: Mapping[str, Sequence[Json]], changes: Mapping[str, Change]) -> None:
        self._by_resource: dict[str, list[_Host]] = defaultdict(list)
        self._by_label: dict[tuple[str, str], list[_Host]] = defaultdict(list)
        self._unknown: list[_Host] = []
        self._answers: dict[str, bool] = {}
        states: dict[GpuLabels, NodeState | None] = {}
        for node in context.table(NODE).values():
            hardware, labels = gpu_labels_of(node), node.labels_under("")
            offers: Mapping[str, int] | None = gpu_offers(node.offers)
            if change := changes.get(node.name):
                offers = change.will_offer
                labels |= {_PRODUCT: _product(hardware, change.after)} if change.after else {}
            elif not offers:  # its plugin may be down for a moment
                state = states[hardware] = states[hardware] if hardware in states else state_of(hardware, context)
                offers = state.offers if state else {}
            # GPU pods get the toleration for this one from us.
            own_taints = [each for each in taints.get(node.name, ()) if each.get("key") != GPU]
            host = _Host(node.name, labels, own_taints, offers)
            for group in [self._unknown] if offers is None else [self._by_resource[name] for name in offers]:
                group.append(host)
            for label in (*labels.items(), ("", node.name)) if offers != {} else ():
                self._by_label[label].append(host)

    def serve(self, pod: Pod, needs: Mapping[str, int]) -> bool:
        wanted = scheduling.constraints(mapping_at(pod.raw, "spec"))
        key = repr((wanted, needs))
        if key not in self._answers:
            selected = [
                *pod.spec.node_selector.items(),
                *[("", text_at(wanted, "nodeName"))] * bool(wanted["nodeName"]),
            ]
            offering = self._by_resource.get(next(iter(needs)), [])
            fewest = min((self._by_label.get(each, []) for each in selected), key=len, default=None)
            self._answers[key] = any(
                (host.offers is None or all(host.offers.get(name, 0) >= amount for name, amount in needs.items()))
                and scheduling.suits(wanted, host.name, host.labels, host.taints)
                for group in ([offering, self._unknown] if fewest is None else [fewest])
                for host in group
            )
        return self._answers[key]


def _product(hardware: GpuLabels, state: NodeState) -> str:
    """As GFD will name the card."""
    name = hardware.product.removesuffix("-SHARED").partition("-MIG-")[0]
    profile, offer = next(
        (each for card in state.by_card for each in card.items() if each[1].resource.startswith(GPU)), ("", None)
    )
    is_shared = offer is not None and offer.replicas > 1 and offer.resource == GPU
    return name + (f"-MIG-{profile.replace('+', '.')}" if profile else "") + "-SHARED" * is_shared


def needs_of(pod: Pod) -> dict[str, int]:
    return {name: amount for name, amount in pod.totals(lambda each: each.amounts(DOMAIN)).items() if is_gpu(name)}


def stranded(present: Workloads, given: Workloads, before: Hosts, after: Hosts) -> Iterator[Stranded]:
    """Not those that have no node today either: an autoscaler may see to them."""
    for name, pods in sorted({**present, **given}.items()):
        had_a_node = name in present and _are_served(present[name], before)
        for pod in pods:
            needs = needs_of(pod)
            if needs and not after.serve(pod, needs) and (had_a_node or before.serve(pod, needs)):
                lacking = (each for each, amount in needs.items() if not after.serve(pod, {each: amount}))
                yield Stranded(name, next(lacking, next(iter(needs))))


def _are_served(pods: Iterable[Pod], hosts: Hosts) -> bool:
    asking = [(pod, needs) for pod in pods if (needs := needs_of(pod))]
    return bool(asking) and all(hosts.serve(*each) for each in asking)
