"""Finds the changed fields of objects that shape hardware, whose effect we neither model nor know to be harmless."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from webhook.api.context import Context
from webhook.fields import FieldPath, dig, mapping_at, mappings_at, path_text, text_at, value_at
from webhook.hardware.cpu.kinds import KUBELET_FILE
from webhook.hardware.cpu.pooler.grammar import FORMAT as POOL_FORMAT
from webhook.hardware.nvidia import policy_fields
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL, SHARING_LABEL
from webhook.hardware.nvidia.names import DOMAIN
from webhook.hardware.nvidia.policy import SECTIONS, lacks_mig_manager, policy_of
from webhook.hardware.nvidia.policy_fields import HARMLESS, LABELLING, MODELLED, is_under
from webhook.hardware.nvidia.sharing.grammar import FORMAT as SHARING_FORMAT
from webhook.kube.merging import differences
from webhook.plan.blockers import Blocker
from webhook.plan.edits import Edit
from webhook.plan.present import Present
from webhook.plan.sorts import Sort
from webhook.sources import documents

# The kubelet compares its checkpoints with these as it starts: pkg/kubelet/cm/{cpumanager,memorymanager}.
_CHECKPOINTS = {
    "cpuManagerPolicy": "cpu_manager_state",
    "reservedSystemCPUs": "cpu_manager_state",
    "memoryManagerPolicy": "memory_manager_state",
    "reservedMemory": "memory_manager_state",
}
_HARMLESS_TO_A_KUBELET = ("logging", "containerLog", "imageGC", "imageMinimumGCAge", "registry", "event", "kubeAPI")
_OF_HARDWARE = (DOMAIN, "feature.node.kubernetes.io/")  # labels by which operands find their nodes
_VALUES = ("values", "valuesObject", "valuesContent")
_HARMLESS_TO_A_RELEASE = ("interval", "timeout", "install", "upgrade", "rollback", "driftDetection", "syncPolicy")


class Unmodelled(NamedTuple):
    object: str
    path: str


def of(edits: Sequence[Edit], after: Context, present: Present) -> Iterator[Unmodelled]:
    releases = {edit.manifest.file for edit in edits if edit.manifest.made_by == "release"}
    for edit in edits:
        subject = edit.subject
        find = _BY_KIND.get((subject.group, subject.written_kind))
        if subject.group in _RELEASE_GROUPS and edit.manifest.file in releases:
            find = _of_a_release
        elif subject.written_kind == "ConfigMap" and after.registry.formats.of(edit.result.view):
            find = _of_a_config if _is_unfollowed(edit, after) else None
        elif subject.written_kind in ("RuntimeClass", "DeviceClass") and not edit.old:
            is_surely_new = present.is_live or bool(present.all(subject.written_kind, subject.group))
            find = None if is_surely_new and subject.written_kind not in present.unread else find
        for path in (*(find(edit) if find else ()), *_unfollowed_label(edit, after), *edit.uncompared):
            yield Unmodelled(subject.label or edit.manifest.file, path_text(path))


def awaited_fields(edit: Edit) -> list[FieldPath]:
    """Picks the fields that show that another tool has written an edit. A chart may drop or rename the others."""
    if edit.subject.written_kind == "Node":
        return [path for path in edit.fields if path[:2] == ("metadata", "labels")]
    if edit.subject.written_kind == "ConfigMap" and edit.manifest.made_by == "values":
        return [path for path in _body(edit) if value_at(edit.new, path)]  # `--reuse-values` keeps a key that they drop
    if edit.subject.written_kind == "NVIDIADriver" and edit.manifest.made_by in ("values", "release"):
        return [path for path in _body(edit) if path[1] in policy_fields.IMAGE]
    return [
        path
        for path in _body(edit)
        if edit.subject.written_kind != "ClusterPolicy"
        or is_under(path[1:], MODELLED)
        or _sets_only_the_strategy(path, edit)
    ]


def of_kubelets(edits: Sequence[Edit]) -> Iterator[Blocker]:
    """Finds the settings after which a kubelet does not start. OpenShift removes the checkpoint by itself."""
    for edit in (edit for edit in edits if edit.subject.kind is KUBELET_FILE):
        for file, field in {
            _CHECKPOINTS[str(path[0])]: path[0] for path in edit.fields if _is_checkpointed(path, edit)
        }.items():
            doubt = "" if edit.old else "if the nodes have another value now, "
            why = f"{doubt}after `{field}` changes, the kubelet does not start until its node is drained and "
            yield Blocker(edit.subject.label or "", f"{why}/var/lib/kubelet/{file} is removed", Sort.KUBELET)


def _is_checkpointed(path: FieldPath, edit: Edit) -> bool:
    if path[0] not in _CHECKPOINTS:
        return False
    policy = "cpuManagerPolicy" if "cpu" in _CHECKPOINTS[str(path[0])] else "memoryManagerPolicy"
    return any(text_at(side, policy).lower() == "static" for side in (edit.old, edit.new))


def _body(edit: Edit) -> list[FieldPath]:
    return [path for path in edit.fields if path[0] not in ("apiVersion", "kind", "metadata")]


def _of_a_policy(edit: Edit) -> Iterator[FieldPath]:
    driver = mapping_at(edit.new, "spec", "driver")
    may_upgrade = dig(driver, "upgradePolicy", "autoUpgrade") is True or driver.get("useNvidiaDriverCRD") is True
    known = (MODELLED | HARMLESS) - (LABELLING if may_upgrade and driver.get("enabled") is not False else set())
    for path in _body(edit):
        is_removed_version = path[1:] == ("driver", "version") and not value_at(edit.new, path)
        if is_removed_version or not (is_under(path[1:], known) or _sets_only_the_strategy(path, edit)):
            yield path


def _sets_only_the_strategy(path: FieldPath, edit: Edit) -> bool:
    def others(raw: Any) -> list[object]:
        return [one for one in mappings_at(raw, "spec", "devicePlugin", "env") if one.get("name") != "MIG_STRATEGY"]

    return path == ("spec", "devicePlugin", "env") and others(edit.old) == others(edit.new)


def _of_a_driver(edit: Edit) -> list[FieldPath]:
    modelled = [("spec", name) for name in policy_fields.IMAGE] if edit.old else []
    return [path for path in _body(edit) if path not in modelled]


def _of_a_node(edit: Edit) -> Iterator[FieldPath]:
    if edit.old is None:
        yield "metadata", "name"  # there is no such node
        return
    for path in edit.fields:
        is_label = path[:2] == ("metadata", "labels") and str(path[-1]).startswith(_OF_HARDWARE)
        if is_label and path[-1] not in (MIG_LABEL, SHARING_LABEL):
            yield path
    had = mappings_at(edit.old, "spec", "taints")
    if any(
        taint.get("effect") == "NoExecute" and taint not in had for taint in mappings_at(edit.new, "spec", "taints")
    ):
        yield "spec", "taints"  # which evicts


def _unfollowed_label(edit: Edit, after: Context) -> list[FieldPath]:
    """Finds a MIG label that the operator leaves to another program, or to none."""
    path = "metadata", "labels", MIG_LABEL
    old, new = value_at(edit.old, path), value_at(edit.new, path)
    is_changed = edit.subject.written_kind == "Node" and new not in (None, old)
    return [path] if is_changed and lacks_mig_manager(policy_of(after), after) else []


def _of_a_runtime_class(edit: Edit) -> list[FieldPath]:
    return [path for path in _body(edit) if path[0] not in ("scheduling", "overhead")]


def _of_a_kubelet(edit: Edit) -> list[FieldPath]:
    unknown = (path for path in _body(edit) if not str(path[0]).startswith(_HARMLESS_TO_A_KUBELET))
    return [path for path in unknown if not _is_checkpointed(path, edit)]


def _of_a_profile(edit: Edit) -> list[FieldPath]:
    return [path for path in edit.fields if path[0] == "spec" or path[:2] == ("metadata", "annotations")]


def _is_unfollowed(edit: Edit, after: Context) -> bool:
    """Says whether a program that we do not follow may read a config: CPU-Pooler, or one beside the operator."""
    formats = {found.format.noun for found in after.registry.formats.of(edit.result.view).values()}
    policy = policy_of(after)
    if policy is None or POOL_FORMAT.noun in formats:
        return True
    return not (policy.device_plugin if SHARING_FORMAT.noun in formats else policy.mig_manager)


def _of_a_config(edit: Edit) -> list[FieldPath]:
    return [path for path in edit.fields if path[0] == "data"]


def _of_a_release(edit: Edit) -> Iterator[FieldPath]:
    """Compares what the implied ClusterPolicy cannot show: the chart, and a value that goes back to the chart's own."""
    if edit.old is None:
        yield ("spec",)
        return
    old, new = (_with_values_read(dig(side, "spec")) for side in (edit.old, edit.new))
    for path in differences(old, new):
        start = next((depth + 1 for depth, step in enumerate(path) if step in _VALUES), None)
        if start is None:
            yield from [("spec", *path)] * (path[0] not in _HARMLESS_TO_A_RELEASE)
        elif not _shows_in_the_policy(path[start:], is_removed=value_at(new, path) is None):
            yield "spec", *path


def _shows_in_the_policy(path: FieldPath, is_removed: bool) -> bool:
    if path[1:2] == ("config",) or path == ("mig", "strategy") or is_under(path, HARMLESS):
        return True
    return not is_removed and bool(path) and path[0] in SECTIONS and path[0] != "operator"


def _with_values_read(value: Any, key: object = "") -> Any:
    if isinstance(value, list) and key == "sources":
        value = dict(enumerate(value))
    if isinstance(value, dict):
        return value if key in _VALUES else {name: _with_values_read(inner, name) for name, inner in value.items()}
    return documents.parse(value).value if isinstance(value, str) and key in _VALUES else value


_RELEASE_GROUPS = ("helm.toolkit.fluxcd.io", "argoproj.io", "helm.cattle.io")
_BY_KIND: dict[tuple[str, str], Callable[[Edit], Iterator[FieldPath] | list[FieldPath]]] = {
    ("", "Node"): _of_a_node,
    ("nvidia.com", "ClusterPolicy"): _of_a_policy,
    ("nvidia.com", "GPUCluster"): _body,
    ("nvidia.com", "NVIDIADriver"): _of_a_driver,
    ("node.k8s.io", "RuntimeClass"): _of_a_runtime_class,
    ("resource.k8s.io", "DeviceClass"): _body,
    ("kubelet.config.k8s.io", "KubeletConfiguration"): _of_a_kubelet,
    ("machineconfiguration.openshift.io", "KubeletConfig"): _body,
    ("performance.openshift.io", "PerformanceProfile"): _of_a_profile,
}
