"""Copies a kustomization's files for the real program to build.

kustomize fetches a remote name and reads any local one unasked, in every field that takes a file. So the copy's
kustomizations are written anew, with only the fields that we know, and every file in it has a name of our choosing.
"""

import copy
import os
import re
import shutil
from typing import Any

from webhook.fields import Json, mapping_at, path_text, text_at, value_at
from webhook.sets.kustomize import complaints, graph
from webhook.sets.kustomize.graph import (
    GENERATORS,
    INCLUDES,
    PATCHES,
    PLUGINS,
    Kustomization,
    Reference,
    is_kustomization,
)
from webhook.sets.kustomize.left_out import LeftOut, can_do_without
from webhook.sets.rendering import Invocation, NotRendered
from webhook.sources.reading import FileReader
from webhook.text import quote, shorten_path, with_newlines
from webhook.yamlkit import writing

_OUR_NAME = re.compile(r"(?:\.\./)?(hwadmit-\d+)(?:/kustomization\.yaml)?")
_KEPT = (
    *("apiVersion", "kind", "namespace", "namePrefix", "nameSuffix", "labels", "commonLabels", "commonAnnotations"),
    *("images", "replicas", "generatorOptions", "vars", "replacements", "configurations", "crds", "openapi"),
    *(*INCLUDES, *PATCHES, *GENERATORS, "transformers"),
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


class Copy:
    """Holds the files side by side, as `hwadmit-0`, `hwadmit-1` and so on. A kustomization is a folder of that name."""

    def __init__(self, root: Kustomization, left_out: LeftOut, reader: FileReader) -> None:
        self._root, self._left_out, self._reader = root, left_out, reader
        self._files: dict[str, bytes] = {}
        self._originals: dict[str, str] = {}  # by our name
        self._plain: dict[str, str] = {}  # our names for the files that are copied as they are, once each
        self._folders = {kustomization.path: self._new_name(kustomization.path) for kustomization in root.closure()}

    def invocation(self) -> Invocation:
        program = shutil.which("kustomize") or shutil.which("kubectl")
        if program is None:
            raise NotRendered("neither kustomize nor kubectl is on the PATH")
        for kustomization in self._root.closure():
            raw = self._rewritten(kustomization)
            if kustomization is self._root:
                raw["buildMetadata"] = ["originAnnotations"]
            self._files[f"{self._folders[kustomization.path]}/kustomization.yaml"] = writing.dump(raw).encode()
        verb = "build" if os.path.basename(program).startswith("kustomize") else "kustomize"
        command = [program, verb, "--load-restrictor=LoadRestrictionsNone", f"./{self._folders[self._root.path]}"]
        return Invocation(command, self._files, self._explained)

    def original(self, origin: str) -> str:
        """Finds the file that kustomize's origin annotation means."""
        match = _OUR_NAME.fullmatch(origin)
        return self._originals.get(match[1] if match else "", self._root.path)

    def _explained(self, said: str) -> str:
        folder = os.path.dirname(self._root.path)
        cause = _OUR_NAME.sub(lambda match: os.path.relpath(self.original(match[0]), folder), complaints.cause(said))
        return f"without what is remote or missing, {cause}" if self._left_out.note else cause

    def _new_name(self, original: str) -> str:
        name = f"hwadmit-{len(self._originals)}"
        self._originals[name] = original
        return name

    def _new_file(self, original: str, data: bytes) -> str:
        name = self._new_name(original)
        self._files[name] = data
        return name

    def _rewritten(self, kustomization: Kustomization) -> Json:
        """Writes a kustomization anew for the copy.

        Each field that may name a file gets one of our names or is dropped, or else nothing is built.
        """
        written = copy.deepcopy(kustomization.raw)
        raw = {name: _known_part(name, value) for name, value in written.items() if name in _KEPT}
        references = {reference.where: reference for reference in kustomization.references}
        dropped = set(self._left_out.unneeded(kustomization))
        for where in graph.file_fields(raw):
            if where[:2] in dropped:
                continue
            reference = references.get(where)
            if graph.is_inline_patch(raw, where):  # kustomize would try one that does not parse as a path
                name = "../" + self._new_file(kustomization.path, value_at(raw, where).encode())
            elif reference is None:
                raise NotRendered(f"`{path_text(where)}` holds something other than a file")
            elif can_do_without(kustomization, reference):
                dropped.add(where[:2])
                continue
            else:
                name = (f"{reference.key}=" if "files" in where else "") + "../" + self._copied(reference)
            value_at(raw, where[:-1])[where[-1]] = name
        for field, entries in raw.items():
            if isinstance(entries, list):
                kept = (index for index in range(len(entries)) if (field, index) not in dropped)
                raw[field] = [entries[index] for index in kept if self._keeps(kustomization, field, entries, index)]
        return raw | {"resources": raw.get("resources") or []}

    def _keeps(self, kustomization: Kustomization, field: str, entries: list[Any], index: int) -> bool:
        """Returns whether any of an entry is left, once what aims at objects that we leave out is cut from it."""
        entry, left_out = entries[index], self._left_out
        if field == "replacements" and not text_at(entry, "path"):
            return left_out.has_source(kustomization, entry)
        if field not in ("replacements", "patches", "patchesStrategicMerge") or mapping_at(entry, "target"):
            return True
        name = entry if isinstance(entry, str) else text_at(entry, "path")
        data = self._files.get(name.removeprefix("../"), b"") if name else text_at(entry, "patch").encode()
        text = with_newlines(data.decode("utf-8-sig", "replace"))
        cut = left_out.needed_replacements if field == "replacements" else left_out.needed_patches
        if (needed := cut(kustomization, text)) == text:
            return True
        name = "../" + self._new_file(self.original(name), needed.encode())
        entries[index] = name if isinstance(entry, str) else _with_only(("options",), entry) | {"path": name}
        return bool(needed)

    def _copied(self, reference: Reference) -> str:
        path = reference.path
        if path is None or (source := self._reader.tree.source(path)) is None:
            why = "remote, and nothing is fetched" if reference.is_remote else "not in the repository"
            raise NotRendered(f"{quote(shorten_path(reference.name))} is {why}")
        if reference.field in PLUGINS:
            return self._new_file(path, _built_in_transformers(reference.name, path, self._reader))
        if reference.field not in INCLUDES or not is_kustomization(path):
            self._plain[path] = self._plain.get(path) or self._new_file(path, source.data)
            return self._plain[path]
        if path not in self._folders:
            raise NotRendered(f"{source.name} cannot be read")
        return self._folders[path]


def _known_part(name: str, value: Any) -> Any:
    """Drops the keys that we do not know from a field.

    kustomize takes a key in any letter case, so one that we do not know might name a file.
    """
    if name == "openapi":
        return {"path": value["path"]} if isinstance(value_at(value, ("path",)), str) else None
    if name in _KEPT_INSIDE and isinstance(value, list):
        return [_with_only(_KEPT_INSIDE[name], entry) for entry in value]
    return value


def _with_only(keys: tuple[str, ...], entry: Any) -> Any:
    return {key: value for key, value in entry.items() if key in keys} if isinstance(entry, dict) else entry


def _built_in_transformers(name: str, path: str, reader: FileReader) -> bytes:
    """Writes anew those of kustomize's own transformers that take no file, so that it sees only what we saw."""
    file = None if is_kustomization(path) else reader.file(path, whole=True)
    objects = [subject for document in file.documents for _, subject in document.objects] if file else []
    if not objects or any(
        subject.raw.get("apiVersion") != "builtin" or subject.written_kind not in _SELF_CONTAINED for subject in objects
    ):
        raise NotRendered(f"{quote(name)} is a plugin, or a transformer that may name files")
    return "---\n".join(writing.dump(subject.raw) for subject in objects).encode()
