"""Tells a pod that was refused only because its device plugin was not back yet from every other failure."""

import re

from webhook.api.catalog import Catalog
from webhook.api.context import Context
from webhook.fields import Json, mappings_at, text_at
from webhook.kube.patch import Patch

CONDITION = "hwadmit.io/DevicePluginNotReady"
REASON = "UnexpectedAdmissionError"
# The same reason also covers permanent refusals, such as two MPS replicas; ignoring those would retry for ever.
PLUGIN_LATE = "(no healthy devices present; cannot allocate unhealthy devices|cannot allocate unregistered device) "


def is_marked(pod: Json) -> bool:
    return any(condition.get("type") == CONDITION for condition in mappings_at(pod, "status", "conditions"))


def was_refused_too_early(pod: Json, registry: Catalog) -> bool:
    if (text_at(pod, "status", "phase"), text_at(pod, "status", "reason")) != ("Failed", REASON):
        return False
    pattern = f"{PLUGIN_LATE}({'|'.join(map(re.escape, registry.mutated_resources.starts))})"
    return is_marked(pod) or bool(re.search(pattern, text_at(pod, "status", "message")))


def mark(pod: Json, context: Context) -> list[Json]:
    """Returns the patch for the kubelet's status write. The Job controller must see the mark along with the failure."""
    patch = Patch(pod)
    is_due = was_refused_too_early(pod, context.registry) and not is_marked(pod)
    if is_due and isinstance(pod["status"].get("conditions"), list | None):
        patch.append(("status", "conditions"), {"type": CONDITION, "status": "True", "reason": REASON})
    return patch.operations
