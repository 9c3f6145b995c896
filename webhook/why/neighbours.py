"""Explains the other pods that keep a pod from the nodes, by their ports or their places."""

from collections.abc import Iterator

from webhook.fields import FieldPath, Json, mapping_at, mappings_at, text_at, value_at
from webhook.kube.label_selectors import selects
from webhook.kube.metadata import labels_of
from webhook.model.filters import topology
from webhook.model.nodes import NodeInfo
from webhook.model.reasons import Reason
from webhook.text import quote
from webhook.why.answer import Cause
from webhook.why.choice import subject
from webhook.why.nearest import Near
from webhook.why.pending import Pending
from webhook.why.wording import node_names, pod_name, some

_PREFER = "make the term `preferredDuringSchedulingIgnoredDuringExecution`"


def port(pending: Pending, near: Near, reason: Reason) -> Iterator[Cause]:
    wanted = next(one for one in pending.request.host_ports() if one.path == reason.path)
    holders = [
        f"{pod_name(other.pod.raw)} on {quote(node.name)}"
        for node in near.nodes
        for other in pending.usage.beside(pending.request, node)
        if any(map(wanted.clashes_with, other.host_ports()))
    ]
    through = ", through `hostNetwork`" if pending.request.spec.get("hostNetwork") else ""
    message = (
        f"{pending.name} needs the host port {wanted.port}/{wanted.protocol}{through}, "
        f"which is taken by {some(holders)}"
    )
    yield Cause("host-port-taken", message, "use another port, or a Service in its place; or stop that pod")


def affinity(pending: Pending, near: Near, reason: Reason) -> Iterator[Cause]:
    found, names = topology.pods_behind(pending.request, reason.path, pending.usage), [node.name for node in near.nodes]
    if "podAffinity" in reason.path:
        yield _attraction(pending, near, reason.path, found)
        return
    domains = {(key, node.label(key)) for key in {key for key, _, _ in found} for node in near.nodes}
    close = [
        (key, f"{pod_name(pod)} on {quote(node.name)}") for key, node, pod in found if (key, node.label(key)) in domains
    ]
    pods, key = some(list({text: None for _, text in close})), close[0][0]
    if "podAntiAffinity" in reason.path:
        message = (
            f"the pod anti-affinity of {pending.name} keeps it from the {quote(key)} of any pod with "
            f"{selector_of(value_at(pending.raw, reason.path[:-1]))}, such as {pods}"
        )
        step = f"add a node, run fewer such pods, or {_PREFER}"
    else:
        message = f"the pod anti-affinity of {pods} keeps pods with the labels of {pending.name} from its {quote(key)}"
        step = "change the pod's labels or that term, or add a node"
    yield Cause("pod-anti-affinity", f"{message}; that rules out {node_names(names)}", step)


def _attraction(pending: Pending, near: Near, path: FieldPath, found: list[tuple[str, NodeInfo, Json]]) -> Cause:
    term, node = value_at(pending.raw, path[:-1]), near.nodes[0]
    key, selector = text_at(term, "topologyKey"), mapping_at(term, "labelSelector")
    message = f"the pod affinity of {pending.name} needs a pod with {selector_of(term)} in the same {quote(key)}; "
    step = f"run such a pod near {quote(node.name)}, or {_PREFER}"
    if node.label(key) is None:
        message += f"{quote(node.name)} has no such label"
    elif found:
        places = some([f"{pod_name(pod)} is in {quote(host.label(key))}" for _, host, pod in found])
        message += f"{places}, and the pod could run on {quote(node.name)}"
        message += f", in {quote(node.label(key))}" if node.label(key) != node.name else ""
    elif others := [
        pod_name(raw) for _, raw in pending.usage.bound(pending.request) if selects(selector, labels_of(raw))
    ]:
        message += f"{some(others)} has those labels, but is in a namespace that the term does not cover"
        step = "name that namespace in the term's `namespaces`"
    else:
        message += "no such pod is on a node"
    return Cause("pod-affinity", message, step)


def spread(pending: Pending, near: Near, reason: Reason) -> Iterator[Cause]:
    constraint = value_at(pending.raw, reason.path[:-1])
    key, anyway = text_at(constraint, "topologyKey"), "use `whenUnsatisfiable: ScheduleAnyway`"
    message = (
        f"the topology spread constraint of {pending.name} allows a skew of {constraint.get('maxSkew', 1)}, "
        f"and {subject(near)} {reason.text}"
    )
    if near.nodes[0].label(key) is None:
        yield Cause("topology-spread", message, f"label the node, or {anyway}")
        return
    counts = topology.counts_behind(pending.request, reason.path, pending.usage)
    told = some(
        [f"{quote(domain)} has {count}" for domain, count in sorted(counts.items(), key=lambda pair: pair[::-1])]
    )
    message += f": of the matching pods, {told}"
    if len(counts) < (least := constraint.get("minDomains") or 1):
        message, step = (
            f"{message}, and with fewer domains than `minDomains` {least} the skew counts from 0",
            "lower `minDomains`",
        )
    else:
        message += "; a domain counts even if none of its nodes could take the pod"
        step = "select only the nodes that could take it, so that no others count"
    yield Cause("topology-spread", message, f"{step}; or {anyway}")


def selector_of(term: Json) -> str:
    selector = mapping_at(term, "labelSelector")
    parts = [f"{key}={value}" for key, value in mapping_at(selector, "matchLabels").items()]
    for one in mappings_at(selector, "matchExpressions"):
        values = ", ".join(map(str, one.get("values") or ()))
        parts.append(f"{one.get('key')} {one.get('operator')}" + (f" ({values})" if values else ""))
    return quote(", ".join(parts)) if parts else "any labels"
