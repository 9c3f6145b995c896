"""Works out what each manifest does to the object that it changes, and who may write it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from webhook.api.builtin import NODE
from webhook.api.context import Context
from webhook.engine import overlay
from webhook.engine.objects import KubeObject
from webhook.fields import FieldPath, Json, mapping_at, mappings_at, text_at, value_at
from webhook.hardware.nvidia import drivers
from webhook.hardware.nvidia.gpu_labels import MIG_STATE_LABEL
from webhook.hardware.nvidia.policy import CLUSTER_POLICY, policy_of
from webhook.kube.merging import differences, merged, written_over
from webhook.model.nodes import Taint
from webhook.plan import left_out, marks, owners
from webhook.plan.manifests import Manifest
from webhook.plan.owners import Owner
from webhook.plan.present import Present, is_stored


class Edit(NamedTuple):
    manifest: Manifest
    old: Json | None  # None if there is none, or it is not known
    new: Json
    owner: Owner | None
    uncompared: Sequence[FieldPath] = ()  # a snapshot has left their values out; `new` has them as `old` does

    @property
    def subject(self) -> KubeObject:
        return self.manifest.subject

    @property
    def result(self) -> KubeObject:
        return KubeObject(self.new, self.subject.namespace)

    @property
    def fields(self) -> list[FieldPath]:
        """Lists the fields that change."""
        return list(differences(_meant(self.old or {}), _meant(self.new)))


def of(manifests: Sequence[Manifest], present: Present, before: Context) -> list[Edit]:
    for manifest in manifests:
        overlay.give_namespace(manifest.subject, before)
    latest: dict[object, Edit] = {}
    for number, (manifest, owner) in enumerate(zip(manifests, owners.of_all(manifests, present), strict=True)):
        subject = manifest.subject
        key = (subject.group, subject.label) if subject.name else number
        old = present.replaced_by(subject)
        start = latest[key].new if key in latest else old
        latest[key] = Edit(manifest, old, _written(manifest, start, owner, before), owner)
    parts = (part for edit in latest.values() for part in _with_the_charts_driver(edit, present))
    return list(map(_without_guesses, parts))


def _without_guesses(edit: Edit) -> Edit:
    """Sets apart the fields that only seem to change, as a snapshot does not have all of their value."""
    unsure = [path for path in edit.fields if left_out.may_be(value_at(edit.old, path), value_at(edit.new, path))]
    new = edit.new
    for path in unsure:
        new = left_out.with_value(new, path, value_at(edit.old, path))
    return edit._replace(new=new, uncompared=unsure)


def laid_over(before: Context, edits: Iterable[Edit]) -> Context:
    return overlay.laid_over(before, (edit.result for edit in edits))


def node_patch(edit: Edit, stored: Json) -> Json:
    """Builds the patch that gives a Node what its file sets, and touches no other field."""
    patch = _of_a_node(edit.new, stored)
    changed = set(edit.fields)
    for field in ("labels", "annotations"):
        keys = (str(path[2]) for path in changed if path[:2] == ("metadata", field) and len(path) == 3)
        patch["metadata"][field] = {key: patch["metadata"][field].get(key) for key in keys}
    keys = (key for key in ("taints", "unschedulable") if ("spec", key) in changed)
    return patch | {"spec": {key: patch["spec"].get(key) for key in keys}}


def _written(manifest: Manifest, old: Json | None, owner: Owner | None, before: Context) -> Json:
    subject = manifest.subject
    if subject.kind is NODE:
        return merged(old, _of_a_node(subject.raw, old or {})) if old else subject.raw
    if subject.kind is CLUSTER_POLICY and manifest.made_by in ("values", "release"):
        policy = policy_of(overlay.laid_over(before, [KubeObject(subject.raw)]))
        identity = {field: subject.raw[field] for field in ("apiVersion", "kind")} | {
            "metadata": {"name": subject.name}
        }
        return (old or identity) | {"spec": policy.spec if policy else {}}
    if old and manifest.made_by in ("values", "release"):  # the chart adds a ConfigMap's labels
        return old | {"data": subject.raw["data"]}
    if old and is_stored(old):
        return written_over(old, _meant(subject.raw), by_kubectl=owner is None or owner.tool == "kustomize")
    return subject.raw


def _with_the_charts_driver(edit: Edit, present: Present) -> Iterator[Edit]:
    """Moves the driver's values from the ClusterPolicy to the chart's NVIDIADriver, if the operator goes by those."""
    spec, had = (mapping_at(side, "spec", "driver") for side in (edit.new, edit.old))
    is_of_values = edit.subject.kind is CLUSTER_POLICY and edit.manifest.made_by in ("values", "release")
    if not is_of_values or spec.get("useNvidiaDriverCRD") is not True:
        yield edit
        return
    kept = had | {key: spec[key] for key in drivers.STAY_IN_THE_POLICY if key in spec}
    yield edit._replace(new=edit.new | {"spec": edit.new["spec"] | {"driver": kept}})
    given = mapping_at(edit.subject.raw, "spec", "driver")
    own = drivers.charts_own({key: value for key, value in spec.items() if key in given})
    old = present.replaced_by(KubeObject(own))
    is_absent = (
        _release_of(old) != _release_of(edit.old) if old else present.is_live and own["kind"] not in present.unread
    )
    if own["spec"] and not is_absent:
        yield Edit(edit.manifest._replace(subject=KubeObject(own)), old, merged(old, own), edit.owner)


def _release_of(raw: Json | None) -> str:
    return text_at(raw, "metadata", "annotations", "meta.helm.sh/release-name")


def _of_a_node(raw: Json, old: Json) -> Json:
    """Takes what a file may set on a Node. The rest is the kubelet's, the operator's or ours."""
    labels = {key: value for key, value in mapping_at(raw, "metadata", "labels").items() if key != MIG_STATE_LABEL}
    annotations = {key: text for key, text in mapping_at(raw, "metadata", "annotations").items() if key != marks.KEY}
    spec = {key: value for key, value in mapping_at(raw, "spec").items() if key in ("taints", "unschedulable")}
    if "taints" in spec:
        spec["taints"] = [*_taints(raw, passing=False), *_taints(old, passing=True)]
    return {"metadata": {"labels": labels, "annotations": annotations}, "spec": spec}


def _taints(node: Json, passing: bool) -> Iterator[Json]:
    for raw in mappings_at(node, "spec", "taints"):
        key = str(raw.get("key"))
        if (Taint(key, "", "").is_passing or key == marks.TAINT["key"]) is passing:
            yield raw


def _meant(raw: Json) -> Json:
    """Leaves out what the API server and controllers write."""
    metadata = {
        key: value for key, value in mapping_at(raw, "metadata").items() if key in ("name", "labels", "annotations")
    }
    return {key: value for key, value in raw.items() if key != "status"} | {"metadata": metadata}
