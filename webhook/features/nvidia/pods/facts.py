"""Builds what the chart's MutatingAdmissionPolicy must know to complete a GPU pod as `mutate.py` does."""

from collections.abc import Collection

from webhook.api.builtin import RUNTIME_CLASS
from webhook.api.context import Context
from webhook.api.controllers import PolicyParams
from webhook.api.kinds import Kind
from webhook.features.nvidia.pods import classes
from webhook.fields import Json
from webhook.hardware.nvidia import gpu_pods
from webhook.hardware.nvidia.pod_settings import GpuSettings

NAME = "hwadmit"


def _build(context: Context, spared_namespaces: Collection[str]) -> Json:
    settings, name = GpuSettings.of(context), context.derived(classes.addable)
    known = context.table(RUNTIME_CLASS).get(name or "")
    metadata: Json = {"name": NAME}
    if known:  # if the class goes while no replica runs, the garbage collector stops the policy from adding it
        owner = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "name": name, "uid": known.uid}
        metadata["ownerReferences"] = [owner]
    open_namespaces = gpu_pods.open_namespaces(context)
    spec = {
        "runtimeClass": name if known else "",
        "classNodeSelector": known.node_selector if known else {},
        "toleration": settings.gpu.toleration,
        "hideUnrequested": settings.gpu.hide_unrequested,
        "skippedNamespaces": sorted(spared_namespaces),
        "monitorNamespaces": sorted(settings.gpu.monitor_namespaces),
        "confining": open_namespaces is not None,
        "openNamespaces": sorted(open_namespaces or ()),
    }
    return {"apiVersion": "hwadmit.io/v1", "kind": "GpuFacts", "metadata": metadata, "spec": spec}


PARAMS = PolicyParams(
    kind=Kind(name="GpuFacts", group="hwadmit.io", plural="gpufacts", namespaced=False, view=dict),
    name=NAME,
    noun="the GPU facts",
    is_wanted=lambda context: GpuSettings.of(context).gpu.publish_facts,
    chart_condition='include "hwadmit.hasGpuPolicy" .',
    build=_build,
)
