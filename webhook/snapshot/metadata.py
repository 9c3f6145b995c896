"""Trims an object's metadata: its annotations, and the records of who wrote which field."""

import json
import re
from typing import Any

from webhook.api.names import WAIVER
from webhook.cluster.recorded import LEFT_OUT
from webhook.engine.registry import REGISTRY
from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.hardware.cpu.kinds import SNIPPET
from webhook.hardware.cpu.pooler.names import CPUS_ANNOTATION
from webhook.hardware.nvidia.names import DOMAIN
from webhook.kube.metadata import LAST_APPLIED
from webhook.model.platforms import K3S_ARGUMENTS, default_handler_in
from webhook.plan import marks
from webhook.snapshot import rules
from webhook.snapshot.rules import OTHERS, Cut, Rule, kept

KUBELET = kept(
    """apiVersion kind cpuManagerPolicy cpuManagerPolicyOptions cpuManagerReconcilePeriod reservedSystemCPUs
    topologyManagerPolicy topologyManagerPolicyOptions topologyManagerScope memoryManagerPolicy reservedMemory
    kubeReserved systemReserved systemReservedCgroup kubeReservedCgroup evictionHard featureGates"""
)
_READ = {
    *(annotation.name for annotation in REGISTRY.annotations),
    *(WAIVER, marks.KEY, "gpu-memory", "kubernetes.io/limit-ranger", "argocd.argoproj.io/tracking-id"),
    *("meta.helm.sh/release-name", "meta.helm.sh/release-namespace", "deployment.kubernetes.io/revision"),
    *("batch.kubernetes.io/job-index-failure-count", "performance.openshift.io/dra-resource-management"),
    *("volume.kubernetes.io/selected-node", "storageclass.kubernetes.io/is-default-class"),
    "resource.kubernetes.io/pod-claim-name",
    *("volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner"),
}
_READ_FAMILIES = re.compile(rf"(?:cpu|irq)-[-a-z]+\.crio\.io(?:/|$)|{re.escape(DOMAIN)}gpu-driver-upgrade")
_TIMED_LABELS = tuple(f"f:{DOMAIN}{name}" for name in ("mig.config", "gpu-driver-upgrade", "device-plugin.config"))
# A JSON text, with what shows it to be a key; or anything else that is no punctuation.
_TOKEN = re.compile(r'("(?:[^"\\\n]|\\.)*+")(\s*:)?|"[^\n]*|[^\s\[\]{},:"]+|[\[\]]')
_POOL_VALUES = {
    "container": re.compile(r'"[-\w]*"'),
    "pool": re.compile(r'"[-\w./]*"'),
    "process": re.compile(r'"[-\w./$()]*"'),
    "cpus": re.compile(r'"?-?[0-9.]{1,20}m?"?'),
}


def _annotations(written: Any, cut: Cut) -> Any:
    if type(written) is not dict:
        return rules.leave_out(written, cut)
    return {name: _annotation(name, value, cut) for name, value in written.items()}


def _annotation(name: str, value: Any, cut: Cut) -> Any:
    if name == CPUS_ANNOTATION and type(value) is str:
        return _without_arguments(value, cut)
    if name == SNIPPET and (settings := _parsed(value)):
        trimmed = rules.apply(KUBELET, settings, cut)
        return value if trimmed == settings else json.dumps(trimmed)
    if name == K3S_ARGUMENTS and type(value) is str and (handler := default_handler_in(value)):
        return json.dumps(["--default-runtime", handler])
    if name in _READ or _READ_FAMILIES.match(name) or value in ("true", "false"):
        return value
    return LEFT_OUT if name == LAST_APPLIED else rules.leave_out(value, cut)


def _without_arguments(text: str, cut: Cut) -> str:
    """Trims the pools' annotation word by word, so that a mistake in it stays the same mistake, on the same line."""
    key = ""

    def trimmed(token: re.Match[str]) -> str:
        nonlocal key
        owner, key = key, ""  # only the word straight after a key is that key's value
        if token[2] and re.fullmatch(r'"[A-Za-z_]{1,12}"', token[1]):
            key = token[1].strip('"').lower()
            return token[0]
        is_read = owner in _POOL_VALUES and _POOL_VALUES[owner].fullmatch(token[0])
        if is_read or token[0] in ("[", "]", '""', "null", "true", "false", "NaN"):
            return token[0]
        cut.texts.add((token[1] or token[0]).strip("\"'"))
        if token[1]:
            return f'"{LEFT_OUT}"{token[2] or ""}'
        return "0" if token[0].isdecimal() else '"' * token[0].startswith('"') + LEFT_OUT

    return _TOKEN.sub(trimmed, text)


OF_A_TEMPLATE: dict[str, Rule] = kept("name generateName namespace labels creationTimestamp") | {
    "annotations": _annotations
}
OF_AN_OBJECT: dict[str, Rule] = OF_A_TEMPLATE | {
    **kept("uid resourceVersion deletionTimestamp finalizers ownerReferences"),
    OTHERS: rules.drop_unless_number,
}


def add_records(raw: Json, trimmed: Json) -> None:
    """Adds which fields were applied, and by whom, without their values. `plan` works out a removal from those."""
    metadata = mapping_at(trimmed, "metadata")
    if last := _parsed(text_at(raw, "metadata", "annotations", LAST_APPLIED)):
        metadata["annotations"][LAST_APPLIED] = json.dumps(_outline(last, trimmed), separators=(",", ":"))
    if raw["kind"] not in ("Pod", "Event") and (entries := mappings_at(raw, "metadata", "managedFields")):
        metadata["managedFields"] = [_of_a_manager(entry, trimmed) for entry in entries]


def _of_a_manager(entry: Json, trimmed: Json) -> Json:
    written = mapping_at(entry, "fieldsV1")
    if entry.get("operation") == "Apply":
        fields = _outline(written, trimmed, "f:")
    else:
        labels: Json = {
            key: {} for key in mapping_at(written, "f:metadata", "f:labels") if key.startswith(_TIMED_LABELS)
        }
        fields = {"f:metadata": {"f:labels": labels}} if labels else {}
        fields |= {"f:data": {}} if "f:data" in written else {}
    return {key: entry[key] for key in ("manager", "operation", "time") if key in entry} | {"fieldsV1": fields}


def _outline(written: Json, trimmed: Json, prefix: str = "") -> Json:
    """Gives the names of the fields, as deep as the trimmed object shows them too."""
    outline: Json = {}
    for key, value in written.items():
        if key.startswith(prefix):
            shown = trimmed.get(key.removeprefix(prefix))
            is_open = type(value) is dict and (type(shown) is dict or not value)
            outline[key] = _outline(value, shown or {}, prefix) if is_open else {} if prefix else None
    return outline


def _parsed(text: Any) -> Json:
    try:
        return mapping_at(json.loads(text))
    except (TypeError, ValueError, RecursionError):
        return {}
