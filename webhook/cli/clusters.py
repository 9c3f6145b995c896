"""Opens the cluster that a command diagnoses: a live one, or the one in the files of `--context`."""

from webhook.cli import inputs
from webhook.cluster.reader import Reader
from webhook.cluster.recorded import Dump
from webhook.errors import UserError


def open_one(
    context: list[str] | None, kubeconfig: str | None, kube_context: str | None, namespace: str = ""
) -> Reader:
    if not context:
        from webhook.cluster import api

        return api.connect(kubeconfig, kube_context)
    if kubeconfig or kube_context:
        raise UserError("--context takes the cluster's place, so it goes with no --kubeconfig or --kube-context")
    snapshot, others = inputs.with_snapshot(context)
    if snapshot is None:
        return Dump(others, namespace or "default")
    snapshot.namespace = namespace or snapshot.namespace
    for subject in others:
        snapshot.add(subject.raw)
    return snapshot
