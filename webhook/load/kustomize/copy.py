"""A copy of a kustomization's files for the real program to build.

kustomize fetches a remote name unasked, in any field that takes a file. So the copy's kustomizations are written anew,
with only the fields that we know, and each file as a path into the copy.
"""

import copy
import os
import shutil
from typing import Any

from webhook.fields import FieldPath, Json, text_at, value_at
from webhook.load import rewrite
from webhook.load.kustomize.graph import INCLUDES, PATCHES, PLUGINS, Kustomization, Reference, is_kustomization
from webhook.load.reading import Reader
from webhook.load.rendering import Job, NotRendered

_KEPT = (
    *("apiVersion", "kind", "namespace", "namePrefix", "nameSuffix", "labels", "commonLabels", "commonAnnotations"),
    *("images", "replicas", "generatorOptions", "vars", "replacements", "configurations", "crds", "openapi"),
    *(*INCLUDES, *PATCHES, "configMapGenerator", "secretGenerator", "transformers"),
)
_KEPT_INSIDE = {
    **dict.fromkeys(("patches", "patchesJson6902"), ("path", "patch", "target", "options")),
    "replacements": ("path", "source", "sourceValue", "targets"),
    "configMapGenerator": ("name", "namespace", "behavior", "literals", "files", "envs", "env", "options"),
    "secretGenerator": ("name", "namespace", "behavior", "literals", "options"),  # no secret's file is ever copied
}
_SELF_CONTAINED = [
    f"{name}Transformer"
    for name in ("Annotations", "ImageTag", "Label", "Namespace", "Prefix", "PrefixSuffix", "ReplicaCount", "Suffix")
]


def left_out(root: Kustomization) -> list[str]:
    """What adds objects that we do not fetch or run."""
    found = []
    for each in root.closure():
        found += [ref.name for ref in each.references if _can_do_without(each, ref)]
        found += [f"the chart {text_at(chart, 'name')}" for chart in each.entries("helmCharts")]
        found += ["a generator plugin"] * bool(
            each.entries("generators") or each.entries("helmChartInflationGenerator")
        )
    return list(dict.fromkeys(found))


def _can_do_without(each: Kustomization, reference: Reference) -> bool:
    """Whether it is out of reach, but only adds objects and changes none."""
    creates = reference.field == "configMapGenerator" and text_at(
        value_at(each.raw, reference.where[:2]), "behavior"
    ) in ("", "create")
    return reference.path is None and (creates or reference.field in ("resources", "bases"))


def job(root: Kustomization, reader: Reader) -> Job:
    program = shutil.which("kustomize") or shutil.which("kubectl")
    if program is None:
        raise NotRendered("neither kustomize nor kubectl is on the PATH")
    closure = root.closure()
    used = {each: [ref for ref in each.references if _is_used(ref)] for each in closure}
    paths = {ref.path for references in used.values() for ref in references if ref.path} | {
        each.path for each in closure
    }
    top = os.path.commonpath([os.path.dirname(path) for path in paths])
    files = {os.path.relpath(path, top): source.data for path in paths if (source := reader.tree.source(path))}
    written = {each.path: _rewritten(each, used[each], reader) for each in closure}
    if unread := [path for path in paths if is_kustomization(path) and path not in written]:
        raise NotRendered(f"{os.path.relpath(unread[0], top)} cannot be read")
    written[root.path]["buildMetadata"] = ["originAnnotations"]
    files |= {os.path.relpath(path, top): rewrite.dump(raw).encode() for path, raw in written.items()}
    verb = "build" if os.path.basename(program).startswith("kustomize") else "kustomize"
    folder = os.path.join(os.curdir, os.path.relpath(os.path.dirname(root.path), top))
    return Job([program, verb, "--load-restrictor=LoadRestrictionsNone", folder], files)


def _is_used(reference: Reference) -> bool:
    return reference.field in _KEPT and reference.field != "secretGenerator"


def _rewritten(each: Kustomization, references: list[Reference], reader: Reader) -> Json:
    raw = {name: _known_part(name, value) for name, value in copy.deepcopy(each.raw).items() if name in _KEPT}
    known = {reference.where for reference in references}
    for name in ("resources", "bases", "components", "configurations", "crds", "transformers"):
        if any((name, index) not in known for index in range(len(each.entries(name)))) or not isinstance(
            raw.get(name), list | None
        ):
            raise NotRendered(f"`{name}` holds something other than a file")
    dropped: set[FieldPath] = set()
    for reference in references:
        if _can_do_without(each, reference):
            dropped.add(reference.where[:2])
        elif reference.path is None:
            raise NotRendered(f"{reference.name} is remote or missing")
        elif reference.field in PLUGINS and not _is_built_in(reference.path, reader):
            raise NotRendered(f"{reference.name} is a plugin, or names more files")
        else:
            target = (
                os.path.dirname(reference.path)
                if reference.field in INCLUDES and is_kustomization(reference.path)
                else reference.path
            )
            local = os.path.join(os.curdir, os.path.relpath(target, os.path.dirname(each.path)))
            value_at(raw, reference.where[:-1])[reference.where[-1]] = (
                f"{reference.key}={local}" if reference.key else local
            )
    for name in {str(where[0]) for where in dropped}:
        raw[name] = [entry for index, entry in enumerate(raw[name]) if (name, index) not in dropped]
    return raw | {"resources": raw.get("resources") or []}


def _known_part(name: str, value: Any) -> Any:
    """kustomize takes a key in any letter case, so one that we do not know might name a file."""
    if name == "openapi":
        return {"path": value["path"]} if isinstance(value_at(value, ("path",)), str) else None
    if name in _KEPT_INSIDE and isinstance(value, list):
        return [
            {k: v for k, v in each.items() if k in _KEPT_INSIDE[name]} if isinstance(each, dict) else each
            for each in value
        ]
    return value


def _is_built_in(path: str, reader: Reader) -> bool:
    """One of kustomize's own transformers that takes no file."""
    file = None if is_kustomization(path) else reader.file(path, whole=True)
    objects = [subject for document in file.documents for _, subject in document.objects] if file else []
    return bool(objects) and all(
        each.raw.get("apiVersion") == "builtin" and each.written_kind in _SELF_CONTAINED for each in objects
    )
