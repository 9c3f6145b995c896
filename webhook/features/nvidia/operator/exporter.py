"""Diagnoses whether dcgm-exporter runs, and whether anything scrapes it."""

from collections.abc import Iterator

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser, last_line
from webhook.api.leads import Lead, lead_of
from webhook.fields import Json, dig, mapping_at, text_at
from webhook.hardware.nvidia.names import DOMAIN
from webhook.kube.label_selectors import selects
from webhook.kube.metadata import label_of, labels_of
from webhook.kube.status import is_crash_looping, statuses, trouble_of, unfinished

_MONITORING = "/apis/monitoring.coreos.com/v1"
_OUT_OF_MEMORY = Lead("it runs out of memory", "raise its memory limit")


def _is_exporter(raw: Json) -> bool:
    labels = labels_of(raw)
    return any("dcgm-exporter" in labels.get(key, "") for key in ("app", "app.kubernetes.io/name"))


@diagnoser(
    {"dcgm-exporter-failing": "dcgm-exporter keeps crashing or cannot start, so a node has no GPU metrics."},
    about="Pod",
)
def failing(evidence: Evidence) -> Iterator[Diagnosis]:
    for pod in filter(_is_exporter, evidence.pods):
        for status in statuses(pod):
            reason = trouble_of(status)
            if (
                reason
                or is_crash_looping(status, evidence.now)
                or (status.get("restartCount") and status in unfinished(pod))
            ):
                killed = text_at(status, "lastState", "terminated", "reason") == "OOMKilled"
                lead = _OUT_OF_MEMORY if killed else lead_of(evidence, pod, status)
                cause = f"`{status['name']}` keeps failing: {last_line(lead.words) or reason}"
                needs = None if killed else Devices(DOMAIN, text_at(pod, "spec", "nodeName"))
                yield Diagnosis(
                    "dcgm-exporter-failing",
                    label_of(pod),
                    cause,
                    lead.next,
                    needs=needs,
                    lacks=lead.lacks,
                    origin=cause,
                )
                break


@diagnoser(
    {"dcgm-exporter-not-scraped": "The Prometheus Operator runs, but none of its monitors reaches dcgm-exporter."}
)
def unscraped(evidence: Evidence) -> Iterator[Diagnosis]:
    """Reports an exporter that nothing scrapes.

    Only the Prometheus Operator's choices can be read from the API; other scrapers are invisible.
    """
    pod = next(filter(_is_exporter, evidence.pods), None)
    servers = evidence.all(f"{_MONITORING}/prometheuses") if pod else []
    if not pod or not servers or any(dig(server, "spec", "additionalScrapeConfigs") for server in servers):
        return
    services = list(filter(_is_exporter, evidence.all(f"/api/v1/namespaces/{pod['metadata']['namespace']}/services")))
    monitors = [
        (kind, monitor)
        for kind, targets in (("service", services), ("pod", [pod]))
        for monitor in evidence.all(f"{_MONITORING}/{kind}monitors")
        if any(_watches(monitor, target) for target in targets)
    ]
    if not monitors:
        cause = "no ServiceMonitor or PodMonitor selects it"
        step = "set `dcgmExporter.serviceMonitor.enabled: true` in the ClusterPolicy"
        yield Diagnosis("dcgm-exporter-not-scraped", label_of(services[0] if services else pod), cause, step)
    elif not any(_takes(evidence, server, kind, monitor) for server in servers for kind, monitor in monitors):
        kind, monitor = monitors[0]
        step = f"make it match `{kind}MonitorSelector` and `{kind}MonitorNamespaceSelector` of {label_of(servers[0])}"
        yield Diagnosis("dcgm-exporter-not-scraped", label_of(monitor), "no Prometheus selects this monitor", step)


def _watches(monitor: Json, target: Json) -> bool:
    namespaces = mapping_at(monitor, "spec", "namespaceSelector")
    named = namespaces.get("matchNames") or [monitor["metadata"]["namespace"]]
    reaches = namespaces.get("any") or target["metadata"]["namespace"] in named
    return bool(reaches) and selects(mapping_at(monitor, "spec", "selector"), labels_of(target))


def _takes(evidence: Evidence, server: Json, kind: str, monitor: Json) -> bool:
    selector, namespaces = (dig(server, "spec", f"{kind}Monitor{part}Selector") for part in ("", "Namespace"))
    own = monitor["metadata"]["namespace"]
    if selector is None or not selects(selector, labels_of(monitor)):
        return False
    if namespaces is None:
        return bool(own == server["metadata"]["namespace"])
    found = (namespace for namespace in evidence.all("/api/v1/namespaces") if namespace["metadata"]["name"] == own)
    return any(selects(namespaces, labels_of(namespace)) for namespace in found)
