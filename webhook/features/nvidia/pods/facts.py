"""What the chart's MutatingAdmissionPolicy must know to complete a GPU pod as `mutate.py` does."""

from webhook.api.context import Context
from webhook.features.nvidia.pods import classes, gpu_pods
from webhook.fields import Json

NAME = "hwadmit"


def of(context: Context) -> Json:
    """The GpuFacts object."""
    settings, name = context.settings, context.derived(classes.addable)
    known = (context.runtime_classes or {}).get(name or "")
    metadata: Json = {"name": NAME}
    if known:  # if the class goes while no replica runs, the garbage collector stops the policy from adding it
        owner = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "name": name, "uid": known.uid}
        metadata["ownerReferences"] = [owner]
    operators = {*settings.operator_namespaces, *context.operator_namespaces(None)}
    open_namespaces = gpu_pods.open_namespaces(settings)
    spec = {
        "runtimeClass": name if known else "",
        "classNodeSelector": known.node_selector if known else {},
        "toleration": settings.gpu.toleration,
        "hideUnrequested": settings.gpu.hide_unrequested,
        "skippedNamespaces": sorted({"kube-system", settings.namespace, *operators, *settings.exempt_namespaces}),
        "confining": open_namespaces is not None,
        "openNamespaces": sorted(open_namespaces or ()),
    }
    return {"apiVersion": "hwadmit.io/v1", "kind": "GpuFacts", "metadata": metadata, "spec": spec}
