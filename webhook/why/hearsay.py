"""Reads the scheduler's own message, which is all that a caller has who may not list nodes."""

import re
from collections.abc import Iterator

from webhook.fields import mapping_at, text_at
from webhook.kube.limit_ranges import UNLIMITED
from webhook.kube.pods import Pod
from webhook.kube.status import has_ended
from webhook.model import amounts
from webhook.text import listing, quote
from webhook.why import room
from webhook.why.answer import Cause
from webhook.why.pending import Pending
from webhook.why.wording import quotation, some

_SUMMARY = re.compile(r"0/(?P<total>\d+) nodes are available: (?P<clauses>.*?)\.(?: |$)")
_CLAUSE = re.compile(r"(?:^|, )(\d+) (.*?)(?=, \d+ |$)")
# What a clause means, the most telling first: nearly any cluster has nodes with a taint or without the device.
_MEANINGS = [
    ("free ports", "host-port-taken", "use another host port, or a Service"),
    ("PersistentVolume|volume", "volume-out-of-reach", "see the zones of the pod's volumes"),
    ("anti-affinity", "pod-anti-affinity", "loosen the pod's anti-affinity, or add a node"),
    ("pod affinity", "pod-affinity", "loosen the pod's affinity, or run the pod that it needs"),
    ("topology spread", "topology-spread", "use `whenUnsatisfiable: ScheduleAnyway`"),
    ("were unschedulable", "node-cordoned", "ask when the cordoned nodes come back"),
    ("cannot allocate all claims", "scheduler-said", "see who holds the devices of the claim's class"),
    ("node affinity/selector", "selector-unmatched", "compare the pod's selectors with the nodes' labels"),
    ("taint", "taint-not-tolerated", "ask which taints the nodes have that the pod is meant for"),
]


def causes(pending: Pending) -> list[Cause]:
    summary = _SUMMARY.match(pending.said)
    ranked = sorted(_ranked(pending, summary), key=lambda pair: pair[0]) if summary else []
    return [cause for _, cause in ranked] or [verbatim(pending)]


def verbatim(pending: Pending) -> Cause:
    said = quotation(pending.said.partition(" no new claims to deallocate")[0].partition(" preemption: ")[0])
    return Cause("scheduler-said", f"the scheduler says of {pending.name}: {said}", "mend what it names")


def _ranked(pending: Pending, summary: re.Match[str]) -> Iterator[tuple[float, Cause]]:
    for count, clause in _CLAUSE.findall(summary["clauses"]):
        where = f"{count} of {summary['total']} nodes"
        if clause.startswith("Insufficient "):
            yield _insufficient(pending, clause.removeprefix("Insufficient "), where)
            continue
        known = ((rank, id, step) for rank, (pattern, id, step) in enumerate(_MEANINGS) if re.search(pattern, clause))
        rank, id, step = next(known, (0, "scheduler-said", "mend what it names"))
        message = f"the scheduler keeps {pending.name} from {where}: {quotation(clause)}"
        if id == "selector-unmatched" and (labels := mapping_at(pending.raw, "spec", "nodeSelector")):
            message += f"; it selects {listing([f'{key}={value}' for key, value in labels.items()])}"
        yield rank, Cause(id, message, step)


def _insufficient(pending: Pending, resource: str, where: str) -> tuple[float, Cause]:
    """The message is the same for a node that is busy, is too small or has none, but its part on preemption tells."""
    holders = _holders(pending, resource) if "/" in resource else []
    is_busy = bool(re.search("No preemption victims found|preemption: .*Insufficient", pending.said))
    is_only_lack = pending.said.partition("preemption:")[0].count("Insufficient ") == 1
    message = f"{room.asking(pending, resource)} of {quote(resource)}, and the scheduler finds too little on {where}"
    if holders:
        message += f"; in {quote(pending.namespace)} it is held by {some(holders)}"
    if "/" not in resource:
        return 6.5, Cause(
            "resource-taken" if is_busy else "scheduler-said", message, "ask for less, or wait for other pods to end"
        )
    if is_busy and (is_only_lack or holders) and not re.search("ports|affinity rules|spread", pending.said):
        return 6.2 + 0.5 * (not is_only_lack), Cause(
            "devices-held",
            f"{message}; at least one has enough when it is empty" if is_only_lack else message,
            "wait for a pod that holds it to end, or stop one",
        )
    message += ", which may only be those that have none"
    return len(_MEANINGS), Cause("scheduler-said", message, "ask which nodes offer it, and how much")


def _holders(pending: Pending, resource: str) -> list[str]:
    bound = (raw for raw in pending.reads.all("Pod", pending.namespace) or () if text_at(raw, "spec", "nodeName"))
    holding = (
        (amounts.of_pod(Pod.of(raw, ""), UNLIMITED, {}, {}).get(resource, 0), raw)
        for raw in bound
        if not has_ended(raw)
    )
    holders = sorted((room.Holder(amount, raw) for amount, raw in holding if amount), key=lambda one: -one.amount)
    return [f"{one.told(resource, pending.reads)} on {quote(text_at(one.pod, 'spec', 'nodeName'))}" for one in holders]
