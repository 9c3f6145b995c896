"""Diagnoses the operator's own Deployment. While that is down, the ClusterPolicy keeps the last state it had."""

from collections.abc import Iterator

from webhook.api.diagnosis import Diagnosis, Evidence, diagnoser, last_line
from webhook.api.leads import is_starting, lead_of
from webhook.features.nvidia.operator.policy_diagnoses import homes_of, obeyed_policies
from webhook.fields import Json, dig, mapping_at, text_at
from webhook.hardware.nvidia import operands
from webhook.kube.metadata import label_of, name_of
from webhook.kube.status import condition_of, is_live, is_ready

_ID = "operator-not-running"
_WITHHELD = (operands.THE_OPERATOR, operands.ALL_OPERANDS)


@diagnoser(
    {
        _ID: "There is a ClusterPolicy or a GPUCluster, but the operator's Deployment is scaled to 0, "
        "has no ready pod, or is gone. "
        "What runs goes on running, but no change takes effect and no new node gets its operands."
    }
)
def stopped(evidence: Evidence) -> Iterator[Diagnosis]:
    for policy in obeyed_policies(evidence)[:1]:
        own = [pod for pod in evidence.pods if operands.is_operator(pod) and is_live(pod)]
        if any(map(is_ready, own)):
            return
        listings = [
            evidence.known(f"/apis/apps/v1/namespaces/{home}/deployments") for home in homes_of(policy, evidence)
        ]
        deployments = (raw for listing in listings for raw in listing or ())
        deployment = next(
            (raw for raw in deployments if operands.is_operator(mapping_at(raw, "spec", "template"))), None
        )
        if deployment and dig(deployment, "spec", "replicas") == 0:
            yield _fault(policy, deployment, "is scaled to 0", f"run `{_command('scale', deployment)} --replicas=1`")
        elif own and all(is_starting(pod, evidence.now) for pod in own):
            cause, step = "the operator is still starting", "wait until its pod is ready"
            yield Diagnosis(_ID, label_of(deployment or own[0]), cause, step, withholds=_WITHHELD, is_passing=True)
        elif own:
            lead = lead_of(evidence, own[0])
            yield _fault(policy, deployment or own[0], f"has no ready pod{lead.aside}", lead.next)
        elif deployment and not dig(deployment, "status", "readyReplicas"):
            refusal = last_line(text_at(condition_of(deployment, "ReplicaFailure"), "message"))
            step = f"see `{_command('describe', deployment)}`"
            yield _fault(policy, deployment, "has no pod" + f" ({refusal})" * bool(refusal), step)
        elif not deployment and any(map(operands.is_managed, evidence.pods)):  # these pods show that it once ran
            yield _fault(policy, policy, "has no pod", "scale its Deployment up, or install its chart again")


def _command(verb: str, deployment: Json) -> str:
    return f"kubectl -n {deployment['metadata']['namespace']} {verb} deployment {name_of(deployment)}"


def _fault(policy: Json, raw: Json, state: str, step: str) -> Diagnosis:
    cause = f"the operator {state}, so nothing acts on the {policy['kind']} or sets up a new node"
    return Diagnosis(_ID, label_of(raw), cause, step, withholds=_WITHHELD)
