"""Explains the other pods that keep a pod from the nodes, by their ports or their places."""

from collections.abc import Iterator

from webhook.fields import FieldPath, mapping_at, mappings_at, text_at, value_at
from webhook.model.filters import topology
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
    through = ", through `hostNetwork`" * bool(pending.request.spec.get("hostNetwork"))
    message = (
        f"{pending.name} needs the host port {wanted.port}/{wanted.protocol}{through}, "
        f"which is taken by {some(holders)}"
    )
    yield Cause("host-port-taken", message, "use another port, or a Service in its place; or stop that pod")


def affinity(pending: Pending, near: Near, reason: Reason) -> Iterator[Cause]:
    found, names = topology.pods_behind(pending.request, reason.path, pending.usage), [node.name for node in near.nodes]
    if "podAffinity" in reason.path:
        key = value_at(pending.raw, reason.path)
        places = [f"{pod_name(pod)} is in {quote(node.label(key))}" for _, node, pod in found]
        own = near.nodes[0].label(key)
        message = (
            f"the pod affinity of {pending.name} needs a pod with {_selector(pending, reason.path)} in the same "
            f"{quote(key)}; "
            f"{some(places) or 'no such pod is on a node, in the namespaces that the term covers'}, "
            f"and {quote(names[0])} " + (f"is in {quote(own)}" if own else "has no such label")
        )
        yield Cause("pod-affinity", message, f"run such a pod near {quote(names[0])}, or {_PREFER}")
        return
    domains = {(key, node.label(key)) for key in {key for key, _, _ in found} for node in near.nodes}
    close = [
        (key, f"{pod_name(pod)} on {quote(node.name)}") for key, node, pod in found if (key, node.label(key)) in domains
    ]
    pods, key = some(list({text: None for _, text in close})), close[0][0]
    if "podAntiAffinity" in reason.path:
        message = (
            f"the pod anti-affinity of {pending.name} keeps it from the {quote(key)} of any pod with "
            f"{_selector(pending, reason.path)}, such as {pods}"
        )
        step = f"add a node, run fewer such pods, or {_PREFER}"
    else:
        message = f"the pod anti-affinity of {pods} keeps pods with the labels of {pending.name} from its {quote(key)}"
        step = "change the pod's labels or that term, or add a node"
    yield Cause("pod-anti-affinity", f"{message}; that rules out {node_names(names)}", step)


def spread(pending: Pending, near: Near, reason: Reason) -> Iterator[Cause]:
    constraint = value_at(pending.raw, reason.path[:-1])
    key = text_at(constraint, "topologyKey")
    message = (
        f"the topology spread constraint of {pending.name} over {quote(key)} allows a skew of "
        f"{constraint.get('maxSkew', 1)}, and {subject(near)} {reason.text}"
    )
    if near.nodes[0].label(key) is None:
        yield Cause("topology-spread", message, "label the node, or use `whenUnsatisfiable: ScheduleAnyway`")
        return
    counts = topology.counts_behind(pending.request, reason.path, pending.usage)
    told = some(
        [f"{quote(domain)} has {count}" for domain, count in sorted(counts.items(), key=lambda pair: pair[::-1])]
    )
    fewer = (
        f", and there are fewer than `minDomains` {least}"
        if len(counts) < (least := constraint.get("minDomains") or 1)
        else ""
    )
    message += f": of the matching pods, {told}{fewer}; a domain counts even if none of its nodes could take the pod"
    step = (
        "select only the nodes that could take it, so that no others count; or use `whenUnsatisfiable: ScheduleAnyway`"
    )
    yield Cause("topology-spread", message, step)


def _selector(pending: Pending, path: FieldPath) -> str:
    selector = mapping_at(value_at(pending.raw, path[:-1]), "labelSelector")
    parts = [f"{key}={value}" for key, value in mapping_at(selector, "matchLabels").items()]
    for one in mappings_at(selector, "matchExpressions"):
        values = ", ".join(map(str, one.get("values") or ()))
        parts.append(f"{one.get('key')} {one.get('operator')}" + f" ({values})" * bool(values))
    return quote(", ".join(parts)) if parts else "any labels"
