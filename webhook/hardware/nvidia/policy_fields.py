"""Says what the operator does when a field of its ClusterPolicy changes.

From controllers/object_controls.go of NVIDIA/gpu-operator v26.7. Of a field that is not here, nothing is known.
"""

from enum import Enum, auto

from webhook.fields import FieldPath, dig
from webhook.hardware.nvidia.policy import ClusterPolicy
from webhook.kube.merging import differences


class Operand(Enum):
    MIG_MANAGER = auto()
    DEVICE_PLUGIN = auto()


IMAGE = ("repository", "image", "version")
_OF_A_POD = (*IMAGE, "imagePullPolicy", "imagePullSecrets", "resources")
# Any change under these is in the operand's pod template. The validator's image is an init container of each.
_IN_EVERY_TEMPLATE = ("daemonsets", "validator", "operator", "cdi", "hostPaths")
_IN_TEMPLATE = {
    Operand.MIG_MANAGER: ("migManager", *_IN_EVERY_TEMPLATE),
    Operand.DEVICE_PLUGIN: ("devicePlugin", "mig", *_IN_EVERY_TEMPLATE),
}
# These are in the driver's template too. Before v26.7, the operator deletes every GPU pod for any change to that.
LABELLING: set[FieldPath] = {("daemonsets", name) for name in ("labels", "annotations", "priorityClassName")}
MODELLED: set[FieldPath] = {
    ("mig", "strategy"),
    ("migManager", "config", "name"),
    *(("devicePlugin", "config", name) for name in ("name", "default")),
    *((operand, name) for operand in ("migManager", "devicePlugin", "validator") for name in _OF_A_POD),
    *LABELLING,
    *(("driver", name) for name in IMAGE),
}
HARMLESS: set[FieldPath] = {
    *((exporter,) for exporter in ("dcgmExporter", "dcgm", "nodeStatusExporter")),
    *(("gfd", name) for name in _OF_A_POD),
    ("operator", "metrics"),
    ("migManager", "config", "default"),  # for nodes that are yet to come
    ("daemonsets", "rollingUpdate"),
    *(("driver", "upgradePolicy", name) for name in ("maxParallelUpgrades", "maxUnavailable", "waitForCompletion")),
}


def is_under(path: FieldPath, fields: set[FieldPath]) -> bool:
    return any(path[:depth] in fields for depth in range(1, len(path) + 1))


def changed(old: ClusterPolicy | None, new: ClusterPolicy | None) -> list[FieldPath]:
    """Lists the fields of the spec that differ, and may do something."""
    return [path for path in differences(old and old.spec, new and new.spec) if not is_under(path, HARMLESS)]


def restarted(old: ClusterPolicy | None, new: ClusterPolicy | None) -> set[Operand]:
    """Finds the operands whose pods the operator replaces on every node."""
    if new and dig(new.spec, "daemonsets", "updateStrategy") == "OnDelete":
        return set()
    sections = {path[0] for path in changed(old, new)}
    return {operand for operand, own in _IN_TEMPLATE.items() if not sections.isdisjoint(own)}
