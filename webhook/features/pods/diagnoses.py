"""Hardware pods that no node can take."""

from collections.abc import Iterator

from webhook.api.builtin import NODE
from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser
from webhook.api.offers import most_offered
from webhook.features.pods import resources
from webhook.fields import text_at
from webhook.kube.metadata import label_of
from webhook.kube.pods import Pod


@diagnoser(
    {"pod-resource-not-offered": "A pod is Pending on a resource, or an amount of it, that no node offers."},
    is_symptom=True,
)
def pending(evidence: Evidence) -> Iterator[Diagnosis]:
    waiting = [
        raw for raw in evidence.pods if text_at(raw, "status", "phase") == "Pending" and "nodeName" not in raw["spec"]
    ]
    if not waiting:
        return
    context = evidence.context_of_nodes()
    offers = context.derived(most_offered) or {}
    suspects = [pod for raw in waiting if any(resources.not_offered(pod := Pod.of(raw, ""), context))]
    if suspects:
        context = evidence.context_of(NODE, *(each.kind for each in evidence.registry.unlisted_offers))
    for pod in suspects:
        for finding in resources.not_offered(pod, context):
            # While other nodes serve that vendor's devices, the pod's own request is the likelier cause.
            domain = str(finding.path[-1]).partition("/")[0] + "/"
            is_outage = not any(amount and name.startswith(domain) for name, amount in offers.items())
            needs = Devices(domain, "") if is_outage else None
            yield Diagnosis("pod-resource-not-offered", label_of(pod.raw), finding.message, finding.help, needs=needs)
