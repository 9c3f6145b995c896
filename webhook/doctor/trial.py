"""Sends a pod through the whole admission chain in a dry run, which stores nothing."""

from collections.abc import Iterator, Mapping

from webhook.api.diagnosis import Diagnosis, TrialPod
from webhook.cluster.evidence import ClusterEvidence
from webhook.cluster.reader import ApiError
from webhook.doctor.ids import A_REPLICA
from webhook.engine import contexts, judge
from webhook.engine.objects import KubeObject
from webhook.fields import Json, mapping_at, mappings_at
from webhook.kube.label_selectors import selects
from webhook.kube.metadata import label_of, labels_of, name_of
from webhook.text import shorten

_NAME_LABEL = "kubernetes.io/metadata.name"
_HOOK_FOR_COMPLETED_PODS = "completed-pods.hwadmit.io"  # as the chart names it


def run(evidence: ClusterEvidence, trial: TrialPod, configuration: Json, own: str) -> Iterator[Diagnosis]:
    namespace = _served_namespace(evidence, configuration)
    if namespace is None:
        evidence.unread["a dry-run pod"] = "the webhook's `namespaceSelector` takes no namespace"
        return
    yield from _try_webhook(evidence, trial, namespace, configuration, own)
    if trial.policy.is_installed(evidence):
        yield from _try_policy(evidence, trial, namespace, configuration)


def _create(evidence: ClusterEvidence, namespace: str, raw: Json, metadata: Mapping[str, object]) -> Json:
    pod = raw | {"metadata": {**raw["metadata"], **metadata}}
    return evidence.client.call("POST", f"/api/v1/namespaces/{namespace}/pods", pod, {"dryRun": "All"})


def _try_webhook(
    evidence: ClusterEvidence, trial: TrialPod, namespace: str, configuration: Json, own: str
) -> Iterator[Diagnosis]:
    def outcome() -> Json | ApiError:
        try:
            return _create(evidence, namespace, trial.raw, {})
        except ApiError as failure:
            if not _is_failed_call(failure):  # if it is refused without our patch too, the cause is not ours
                declining = {**trial.raw["metadata"]["annotations"], **trial.declining}
                _create(evidence, namespace, trial.raw, {"annotations": declining})
            return failure

    result = evidence.attempt(f"a dry-run pod in {namespace}", outcome)
    subject, look = label_of(configuration), f"see `kubectl -n {own} get pods` and their logs"
    if isinstance(result, ApiError) and _is_failed_call(result):
        step = f"{look}; check that the API server can reach them"
        step = "run `hwadmit certs bootstrap`" if "x509" in str(result) else step
        cause = f"hardware pods are being refused: {shorten(str(result), 400)}"
        yield Diagnosis("webhook-unreachable", subject, cause, step, lacks=(A_REPLICA,))
    elif isinstance(result, ApiError):
        cause = f"a dry-run {trial.noun} in `{namespace}` is refused, but only with our patch: "
        step = f"{look}; if a replica's view is stale, run `kubectl -n {own} rollout restart deployment/hwadmit`"
        yield Diagnosis("webhook-refusing", subject, cause + shorten(str(result), 400), step)
    elif not trial.is_mutated(result) and trial.is_wanted(evidence) and _is_due_a_patch(evidence, trial, namespace):
        cause = f"a dry-run {trial.noun} in `{namespace}` came back unmutated"
        step = f"{look}; with `failurePolicy: Ignore` a failed call looks like this, as does `{trial.switched_off_by}`"
        yield Diagnosis("webhook-not-mutating", subject, cause, step, lacks=(A_REPLICA,))


def _try_policy(evidence: ClusterEvidence, trial: TrialPod, namespace: str, configuration: Json) -> Iterator[Diagnosis]:
    """Checks that the admission policy marks a pod.

    An API server that serves the policy's kind may still not run it, so only a pod can tell.
    """
    hooks = [hook["name"] for hook in mappings_at(configuration, "webhooks")]

    def is_marked() -> bool:
        try:
            pod = _create(evidence, namespace, trial.raw, {"generateName": trial.policy.generate_name})
        except ApiError as failure:
            if _is_failed_call(failure) and _HOOK_FOR_COMPLETED_PODS in hooks:  # that one would have let it in
                return False
            raise
        return trial.policy.mark in mapping_at(pod, "metadata", "annotations")

    if not evidence.attempt("a dry-run pod for the admission policy", is_marked):
        cause = f"it did not mark a dry-run {trial.noun} in `{namespace}`, so such pods depend on a running replica"
        step = (
            "after an install or an upgrade, wait a minute; otherwise upgrade the chart, and turn on the API server's "
            f"feature gate `MutatingAdmissionPolicy` or set `{trial.policy.switched_off_by}`"
        )
        subject = f"MutatingAdmissionPolicy/{trial.policy.name}"  # a replica writes its parameters
        yield Diagnosis("admission-policy-inactive", subject, cause, step, lacks=(A_REPLICA,))


def _is_failed_call(failure: ApiError) -> bool:
    return "failed calling webhook" in str(failure) and "hwadmit" in str(failure)


def _is_due_a_patch(evidence: ClusterEvidence, trial: TrialPod, namespace: str) -> bool:
    """Returns whether we would patch the pod, as the settings can also switch each change off by itself."""
    raw = trial.raw | {"apiVersion": "v1", "kind": "Pod", "metadata": trial.raw["metadata"] | {"namespace": namespace}}
    return bool(judge.mutate_new(KubeObject(raw), contexts.for_cluster(evidence.settings)).patch)


def _served_namespace(evidence: ClusterEvidence, configuration: Json) -> str | None:
    """Picks a namespace that the hook on tenants' pods takes, `default` if possible. The chart puts that hook first."""
    selector = mapping_at(next(iter(mappings_at(configuration, "webhooks")), None), "namespaceSelector")
    keys = set(mapping_at(selector, "matchLabels"))
    keys.update(expression["key"] for expression in mappings_at(selector, "matchExpressions"))
    if keys <= {_NAME_LABEL} and selects(selector, {_NAME_LABEL: "default"}):  # this takes no right to list them
        return "default"
    live = (raw for raw in evidence.all("/api/v1/namespaces") if "deletionTimestamp" not in raw["metadata"])
    taken = (name_of(raw) for raw in live if selects(selector, labels_of(raw)))
    return min(taken, key=lambda name: name != "default", default=None)
