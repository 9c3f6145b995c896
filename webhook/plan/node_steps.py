"""Carries out the steps on nodes, other than evictions. Each can be done again after any of its writes."""

from collections.abc import Mapping

from msgspec.structs import replace

from webhook.fields import Json, dig, mappings_at, text_at
from webhook.hardware.nvidia import cards, drivers, operands
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL, MIG_STATE_LABEL
from webhook.hardware.nvidia.policy_fields import Operand
from webhook.kube.metadata import labels_of
from webhook.kube.status import is_ready
from webhook.plan import marks
from webhook.plan.acting import Cluster, Stop
from webhook.plan.marks import Mark
from webhook.plan.moves import is_leaving
from webhook.plan.present import gpus_of
from webhook.plan.work import NodeWork
from webhook.text import quote

_PODS_OF = {Operand.MIG_MANAGER: operands.MIG_MANAGER, Operand.DEVICE_PLUGIN: operands.reads_sharing_config}


def hold(work: NodeWork, cluster: Cluster) -> None:
    def patch(node: Json) -> Json:
        labels = {drivers.SKIP_LABEL: "true"} if work.mark.holds_driver and not work.mark.is_triggered else {}
        return _patch(work.mark, labels) | {"spec": {"taints": _other_taints(node) + [marks.TAINT] * bool(work.change)}}

    cluster.change_node(work.name, patch)


def cordon(work: NodeWork, cluster: Cluster) -> None:
    def patch(node: Json) -> Json:
        mark = _mark(node, work)
        is_ours = mark.is_cordoned or not dig(node, "spec", "unschedulable")
        return _patch(replace(mark, is_started=True, is_cordoned=is_ours)) | {"spec": {"unschedulable": True}}

    cluster.change_node(work.name, patch)


def undo_cordon(work: NodeWork, cluster: Cluster) -> None:
    def patch(node: Json) -> Json:
        mark = _mark(node, work)
        return _patch(replace(mark, is_started=False, is_cordoned=False)) | _uncordoning(mark)

    cluster.change_node(work.name, patch)


def reconfigure(work: NodeWork, cluster: Cluster) -> None:
    def labelling(node: Json) -> Json:
        # Or the wait would take the last change's `success` for this one's.
        is_forgotten = work.mark.repartitions and work.labels.get(MIG_LABEL) not in (
            None,
            labels_of(node).get(MIG_LABEL),
        )
        mark = replace(_mark(node, work), is_triggered=not work.restarts)
        return _patch(mark, {**work.labels, **({MIG_STATE_LABEL: None} if is_forgotten else {})})

    cluster.change_node(work.name, labelling)
    for operand in work.restarts:
        restart(operand, work, cluster)
    if work.restarts:
        cluster.change_node(work.name, lambda node: _patch(replace(_mark(node, work), is_triggered=True)))


def restart(operand: Operand, work: NodeWork, cluster: Cluster) -> None:
    pods = [pod for pod in cluster.pods_on(work.name) if _PODS_OF[operand](pod) and not is_leaving(pod)]
    if pods and operand is Operand.MIG_MANAGER:
        if labels_of(cluster.node(work.name)).get(MIG_STATE_LABEL) in ("pending", "rebooting"):  # it is at work already
            return
        cluster.change_node(work.name, lambda _: {"metadata": {"labels": {MIG_STATE_LABEL: None}}})
    for pod in pods:
        cluster.delete(pod)


def start_upgrade(work: NodeWork, cluster: Cluster) -> None:
    # The operator looked for a cordon when the version changed, which was before ours, and would take ours off.
    annotations = {drivers.WAS_CORDONED: "true"} if work.is_upgraded_for_us else {}
    metadata = {"labels": {drivers.SKIP_LABEL: None}, "annotations": annotations}
    cluster.change_node(work.name, lambda _: {"metadata": metadata})
    if work.change and work.change.driver and not work.is_upgraded_for_us:
        for pod in filter(operands.is_driver, cluster.pods_on(work.name)):
            if not work.change.driver.is_run_by(pod, work.mark.old_repositories):
                cluster.delete(pod)


def awaited_driver(work: NodeWork, cluster: Cluster) -> str | None:
    assert work.change and work.change.driver
    image, pods = work.change.driver, list(filter(operands.is_driver, cluster.pods_on(work.name)))
    node = cluster.node(work.name)  # read after the pods, since a driver that is ready has done its uncordoning
    if not dig(node, "spec", "unschedulable"):  # without the upgrade controller, the driver's pod takes any cordon off
        cluster.change_node(work.name, lambda _: {"spec": {"unschedulable": True}})
    state = labels_of(node).get(drivers.STATE_LABEL, "")
    if state == drivers.FAILED:
        raise Stop(
            f"the operator's upgrade of the driver on {work.name} has failed; see the log of the driver's pod there"
        )
    is_running = bool(pods) and all(image.is_run_by(pod, work.mark.old_repositories) and is_ready(pod) for pod in pods)
    if is_running and (state in ("", drivers.DONE) or not work.is_upgraded_for_us):
        return None
    return f"the driver {image.version} on {work.name}" + f", whose upgrade is in the state {quote(state)}" * bool(
        state
    )


def awaited_offers(work: NodeWork, cluster: Cluster, retried: set[str]) -> str | None:
    assert work.change
    node = cluster.node(work.name)
    state, offered, wanted = labels_of(node).get(MIG_STATE_LABEL), gpus_of(node), work.change.will_offer
    if work.change.repartitions and state == "failed":
        if work.name in retried:
            raise Stop(f"mig-manager has failed twice on {work.name}; see its log there")
        retried.add(work.name)  # it never tries again, and may have read its ConfigMap before the kubelet renewed that
        restart(Operand.MIG_MANAGER, work, cluster)
    if work.change.repartitions and state != "success":
        return f"mig-manager on {work.name}" + (f", whose state is {quote(state)}" if state else " to report")
    if not (wanted or cards.gpus_in(node, "capacity")) and _serves_by_dra(cluster.pods_on(work.name)):
        return None
    is_as_wanted = (
        bool(offered) if wanted is None or not (work.mark.repartitions or work.mark.reoffers) else offered == wanted
    )
    return (
        None
        if is_as_wanted
        else f"{work.name} to offer {_text(wanted) if wanted else 'a GPU'}; it offers {_text(offered)}"
    )


def _serves_by_dra(pods: list[Json]) -> bool:
    """Goes by the kubelet plugin, since a ResourceSlice outlasts the driver that it was made under."""
    return any(operands.is_dra_plugin(pod) and is_ready(pod) and not is_leaving(pod) for pod in pods)


def release(work: NodeWork, cluster: Cluster) -> None:
    def patch(node: Json) -> Json:
        labels = {drivers.SKIP_LABEL: None} if work.mark.holds_driver else {}
        spec = _uncordoning(_mark(node, work)).get("spec", {}) | {"taints": _other_taints(node) or None}
        annotations = dict.fromkeys([marks.KEY, *[drivers.WAS_CORDONED] * work.mark.holds_driver])
        return {"metadata": {"annotations": annotations, "labels": labels}, "spec": spec}

    cluster.change_node(work.name, patch)


def state_of(node: Json, is_released: bool) -> str:
    """Says how far a node's change has come."""
    mark, is_cordoned = marks.of(node), bool(dig(node, "spec", "unschedulable"))
    if mark is None:
        return ("done" if is_released else "unchanged") + ", and cordoned as before" * is_cordoned
    if not mark.is_started:
        return "unchanged and in service, with our marks" if not is_cordoned else "unchanged, with our marks"
    if not mark.is_triggered:
        return "cordoned, and perhaps emptied"
    state = text_at(labels_of(node), MIG_STATE_LABEL)
    return f"cordoned and changing; it offers {_text(gpus_of(node))}" + f", and its MIG state is {quote(state)}" * bool(
        state
    )


def _mark(node: Json, work: NodeWork) -> Mark:
    return marks.of(node) or work.mark


def _patch(mark: Mark, labels: Mapping[str, str | None] | None = None) -> Json:
    return {"metadata": {"annotations": {marks.KEY: mark.text}, "labels": labels or {}}}


def _uncordoning(mark: Mark) -> Json:
    return {"spec": {"unschedulable": None}} if mark.is_cordoned else {}


def _other_taints(node: Json) -> list[Json]:
    return [taint for taint in mappings_at(node, "spec", "taints") if taint.get("key") != marks.TAINT["key"]]


def _text(offers: Mapping[str, int] | None) -> str:
    return ", ".join(f"{name} x{amount}" for name, amount in (offers or {}).items()) or "no GPU"
