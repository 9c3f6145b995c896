"""Reads the scheduler's own message, which is all that a caller has who may not list nodes.

Each node is counted under the first filter that it fails, and under each resource of which it has too little.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from webhook.fields import mappings_at, text_at
from webhook.model.selectors import NAME
from webhook.text import listing, quote
from webhook.why import claims, holders, neighbours, room, volumes
from webhook.why.answer import Cause
from webhook.why.pending import Pending
from webhook.why.wording import quotation, some

_SUMMARY = re.compile(r"0/(?P<total>\d+) nodes are available: (?P<clauses>.*?)\.(?: |$)")
_CLAUSE = re.compile(r"(?:^|, )(\d+) (.*?)(?=, \d+ |$)")
_PINNED = "didn't satisfy plugin(s) [NodeAffinity]"  # all nodes but the one that a DaemonSet's pod is for
_SHORT = "Insufficient "


class _Meaning(NamedTuple):
    words: str
    id: str
    step: str


# Of filters after the one on resources: such a node has all that the pod asks for.
_LATE = [
    _Meaning("ReadWriteOncePod", "volume-out-of-reach", "stop the other pod that mounts that claim"),
    _Meaning("olume", "volume-out-of-reach", "see where the pod's volumes are"),
    _Meaning(
        "existing pods anti-affinity", "pod-anti-affinity", "change the pod's labels, or the other pods' anti-affinity"
    ),
    _Meaning("anti-affinity", "pod-anti-affinity", "loosen the pod's anti-affinity, or add a node"),
    _Meaning("pod affinity", "pod-affinity", "loosen the pod's affinity, or run the pod that it needs"),
    _Meaning("topology spread", "topology-spread", "use `whenUnsatisfiable: ScheduleAnyway`"),
]
# Of those before it, the most telling first: nearly any cluster has nodes with a taint.
_EARLY = [
    _Meaning("free ports", "host-port-taken", "use another host port, or a Service"),
    _Meaning("were unschedulable", "node-cordoned", "ask when the cordoned nodes come back"),
    _Meaning("node affinity/selector", "selector-unmatched", "compare the pod's selectors with the nodes' labels"),
    _Meaning("taint", "taint-not-tolerated", "ask which taints the nodes have that the pod is meant for"),
]


def verbatim(pending: Pending) -> Cause:
    said = quotation(pending.said.partition(" no new claims to deallocate")[0].partition(" preemption: ")[0])
    return Cause("scheduler-said", f"the scheduler says of {pending.name}: {said}", "mend what it names")


def causes(pending: Pending) -> list[Cause]:
    summary = _SUMMARY.match(pending.said)
    return (list(_Message(pending, summary).causes()) if summary else []) or [verbatim(pending)]


class _Message:
    def __init__(self, pending: Pending, summary: re.Match[str]) -> None:
        self._pending, self._total = pending, int(summary["total"])
        clauses = _CLAUSE.findall(summary["clauses"].replace("Too many pods", f"{_SHORT}pods"))
        self._counts = {clause: int(count) for count, clause in clauses}

    def causes(self) -> Iterator[Cause]:
        short = {clause.removeprefix(_SHORT): n for clause, n in self._counts.items() if clause.startswith(_SHORT)}
        reached = self._total - self._count(_PINNED, *(meaning.words for meaning in _EARLY))
        lacked_by_all = [name for name, count in short.items() if "/" in name and count >= reached]
        hopeless = re.search(r"(\d+) Preemption is not helpful", self._pending.said)
        curable = self._total - (int(hopeless[1]) if hopeless else 0) - self._count("free ports")
        is_busy = curable > 0 and "preemption: 0/" in self._pending.said
        late = list(self._of(_LATE))
        yield from late
        if "cannot allocate all claims" in self._counts:
            yield from claims.unallocated(self._pending)
        for name in lacked_by_all if is_busy else ():
            yield self._short(name, short[name], "devices-held")
        for name in (name for name in short if "/" not in name and not (late or lacked_by_all)):
            yield self._short(name, short[name], "resource-taken" if is_busy else "request-too-large")
        early = [] if late or (is_busy and short) else list(self._of(_EARLY))
        yield from early
        if not is_busy and all(cause.id == "taint-not-tolerated" for cause in early):
            yield from (self._short(name, short[name], "scheduler-said") for name in lacked_by_all)

    def _count(self, *words: str) -> int:
        return sum(count for clause, count in self._counts.items() if any(one in clause for one in words))

    def _of(self, meanings: list[_Meaning]) -> Iterator[Cause]:
        left = dict(self._counts)
        for words, id, step in meanings:
            for clause in [clause for clause in left if words in clause]:
                message = (
                    f"the scheduler keeps {self._pending.name} from {self._where(left.pop(clause))}: "
                    f"{quotation(clause)}"
                )
                own = "" if "existing" in words else _own_terms(self._pending, id)
                yield Cause(id, message + (f"; the pod has {own}" if own else ""), step)

    def _where(self, count: int) -> str:
        named = [name for one in self._pending.request.requirements if one.key == NAME for name in one.values]
        return f"its node {listing(named)}" if named and self._count(_PINNED) else f"{count} of {self._total} nodes"

    def _short(self, resource: str, count: int, id: str) -> Cause:
        pending = self._pending
        message = f"{room.asking(pending, resource)}, and the scheduler finds too little on {self._where(count)}"
        if id == "request-too-large":
            return Cause(id, f"{message}, even if other pods left", "ask for less")
        pods = (raw for raw in pending.reads.all("Pod", pending.namespace) or () if text_at(raw, "spec", "nodeName"))
        holding = holders.among(pods, resource)
        told = some([f"{one.told(resource, pending.reads.now)} on {quote(one.node)}" for one in holding])
        held = f"; in {quote(pending.namespace)} it is held by {told}" if told else ""
        if id == "scheduler-said":
            return Cause(
                id, f"{message}, which may have none or too few{held}", "ask which nodes offer it, and how much"
            )
        rollout = holders.stuck_rollout(pending.namespace, holders.owner_of(pending.raw)[2], holding, quote(resource))
        return rollout or Cause(id, message + held, "wait for a pod that holds it to end, or ask for less")


def _own_terms(pending: Pending, id: str) -> str:
    """Shows the part of the pod that a clause is about."""
    request = pending.request
    if id == "selector-unmatched":
        return some(
            [quote(f"{one.key} {one.operator} {', '.join(one.values)}".rstrip()) for one in request.requirements]
        )
    if id == "host-port-taken":
        return some([f"the host port {one.port}/{one.protocol}" for one in request.host_ports()])
    if id == "volume-out-of-reach":
        return some([f"the claim {quote(name)}" for name in volumes.claims_of(pending.raw) if name])
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    place = {
        "pod-affinity": ("affinity", "podAffinity", required),
        "pod-anti-affinity": ("affinity", "podAntiAffinity", required),
        "topology-spread": ("topologySpreadConstraints",),
    }.get(id)
    terms = mappings_at(request.spec, *place) if place else []
    return some([f"a term on {neighbours.selector_of(term)} by {quote(term.get('topologyKey'))}" for term in terms])
