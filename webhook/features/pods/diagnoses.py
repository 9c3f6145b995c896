"""Finds hardware pods that no node can take."""

from collections.abc import Iterator

from webhook.api.builtin import NODE, NODE_POOL
from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser
from webhook.api.node_models import NodeModel
from webhook.api.nodes import most_offered
from webhook.features.pods import scheduling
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
    offers = context.derived(most_offered)
    suspects = [pod for raw in waiting if any(scheduling.not_offered(pod := Pod.of(raw, ""), context))]
    if suspects:
        context = evidence.context_of(
            NODE, NODE_POOL, *(kind for model in evidence.registry.all_of(NodeModel) for kind in model.kinds)
        )
    for pod in suspects:
        for finding in scheduling.not_offered(pod, context):
            # While other nodes serve that vendor's devices, the pod's own request is the likelier cause.
            resource = str(finding.path[-1])
            domain = resource.partition("/")[0] + "/"
            is_outage = not any(amount and name.startswith(domain) for name, amount in offers.items())
            needs = Devices(domain, "") if is_outage else None
            yield Diagnosis(
                "pod-resource-not-offered",
                label_of(pod.raw),
                finding.message,
                finding.help,
                needs=needs,
                lacks=(resource,),
            )
