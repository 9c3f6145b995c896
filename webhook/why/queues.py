"""Explains what holds a workload back on purpose: a gate, a suspension, or Kueue."""

import re
from collections.abc import Iterator

from webhook.fields import Json, dig, mappings_at, text_at
from webhook.kube.metadata import labels_of, name_of
from webhook.kube.status import condition_of, is_live
from webhook.model.requests import QUEUE_LABEL
from webhook.model.usage import namespace_of
from webhook.text import listing, quote
from webhook.why import controllers
from webhook.why.answer import Cause
from webhook.why.family import Family, is_owned_by
from webhook.why.reads import Reads
from webhook.why.wording import describe, lasting, pod_name, quotation

_KUEUE = "kueue.x-k8s.io/"
_HOLDING = (("QuotaReserved", "False"), ("Evicted", "True"), ("Admitted", "False"))
_FOR_GOOD = re.compile("doesn't exist|inactive|deactivated|maximum capacity|unavailable in ClusterQueue")
_SWITCHES = (("spec", "suspend"), ("spec", "runPolicy", "suspend"))


def of_controllers(reads: Reads, relatives: Family) -> Iterator[Cause]:
    has_pods = any(map(is_live, relatives.pods))
    for controller in relatives.controllers:
        switch = next((path for path in _SWITCHES if dig(controller, *path) is True), None)
        is_idle = not (controller["kind"] == "CronJob" and has_pods) and not controllers.is_complete(controller)
        if switch and is_idle:
            yield from _of_kueue(reads, controller) or [_suspended(reads, controller, ".".join(switch))]
            return


def _suspended(reads: Reads, controller: Json, field: str) -> Cause:
    since = lasting(text_at(condition_of(controller, "Suspended"), "lastTransitionTime"), reads.now)
    message = f"the {controller['kind']} {quote(name_of(controller))} has been suspended{since}: `{field}` is true"
    return Cause("suspended", message, f"set `{field}` to false, unless a queueing controller is meant to")


def of_pod(reads: Reads, pod: Json) -> Iterator[Cause]:
    gates = [text_at(gate, "name") for gate in mappings_at(pod, "spec", "schedulingGates")]
    if any(gate.startswith(_KUEUE) for gate in gates) and (of_kueue := _of_kueue(reads, pod)):
        yield from of_kueue
        return
    since = lasting(text_at(pod, "metadata", "creationTimestamp"), reads.now)
    yield Cause(
        "scheduling-gate",
        f"{pod_name(pod)} has had the scheduling gate {listing(gates)}{since}, so the scheduler does not look at it",
        "see whether the controller that removes the gate is running; a pod's `spec.schedulingGates` can be emptied",
    )


def _of_kueue(reads: Reads, raw: Json) -> list[Cause]:
    """Passes on what Kueue says in the Workload that it made for an object."""
    queue, workloads = labels_of(raw).get(QUEUE_LABEL), reads.all("Workload", namespace_of(raw))
    named = f"the {raw['kind']} {quote(name_of(raw))} is {'gated' if raw['kind'] == 'Pod' else 'suspended'}"
    for workload in reversed([one for one in workloads or () if is_owned_by(one, raw)]):
        queue = text_at(workload, "spec", "queueName") or queue
        message = (
            f"{named} until Kueue admits its Workload {quote(name_of(workload))} from the LocalQueue {quote(queue)}"
        )
        words = _kueues_words(workload)
        step = "wait for the queue's other workloads, ask for less, or have its quota raised"
        step = "mend that, since waiting will not" if _FOR_GOOD.search(words) else step
        return [Cause("kueue-waiting", f"{message}; {words}", f"{step}; see {describe(workload)}")]
    if not queue:
        return []
    lack = "its Workloads could not be read" if workloads is None else "Kueue has made no Workload for it"
    message = f"{named}, and its label `{QUEUE_LABEL}` leaves it to Kueue's LocalQueue {quote(queue)}; {lack}"
    return [Cause("kueue-waiting", message, "see whether Kueue runs, and manages this kind in this namespace")]


def _kueues_words(workload: Json) -> str:
    words = [] if dig(workload, "spec", "active") is not False else ["the Workload is deactivated"]
    holding = (one for type, status in _HOLDING if (one := condition_of(workload, type)).get("status") == status)
    if messages := dict.fromkeys(quotation(text_at(one, "message")) for one in holding if one.get("message")):
        words.append(f"Kueue says {' and '.join(messages)}")
    for check in mappings_at(workload, "status", "admissionChecks"):
        if check.get("state") != "Ready":
            said = f": {quotation(text_at(check, 'message'))}" if check.get("message") else ""
            words.append(f"the admission check {quote(check.get('name'))} is {quote(check.get('state'))}{said}")
    return "; ".join(words) or "Kueue gives no reason, as for one that waits behind others"
