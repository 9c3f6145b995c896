"""Reads kustomizations, and follows their references to local files."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from webhook.fields import FieldPath, Json, mapping_at, text_at, value_at
from webhook.sources.documents import Document
from webhook.sources.reading import FileReader
from webhook.sources.set_files import KUSTOMIZATIONS

INCLUDES = ("resources", "bases", "components")
PATCHES = ("patchesStrategicMerge", "patches", "patchesJson6902")  # in the order that they are applied
PLUGINS = ("generators", "transformers", "validators")
GENERATORS = {"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"}
_REMOTE = re.compile(r"\w[\w+:-]*://|\w+@[\w.-]+[:/]|(?:github\.com|gitlab\.com|bitbucket\.org)[:/]")


class Reference(NamedTuple):
    where: FieldPath  # in the kustomization
    name: str
    path: str | None  # None if it is remote, or not there
    key: str = ""  # for a generator's file

    @property
    def field(self) -> str:
        return str(self.where[0])

    @property
    def is_remote(self) -> bool:
        return bool(_REMOTE.match(self.name))


@dataclass(eq=False)
class Kustomization:
    path: str
    document: Document
    references: list[Reference] = field(default_factory=list)
    children: list["Kustomization"] = field(default_factory=list)

    @cached_property
    def raw(self) -> Json:
        return mapping_at(self.document.value)

    @property
    def is_component(self) -> bool:
        return self.raw.get("kind") == "Component"

    @property
    def own_files(self) -> list[str]:
        return [self.path, *(ref.path for ref in self.references if ref.path and not is_kustomization(ref.path))]

    def entries(self, name: str) -> list[Any]:
        return listed if isinstance(listed := self.raw.get(name), list) else []

    def closure(self) -> list["Kustomization"]:
        """Returns all that it includes, and then itself."""
        seen: set[Kustomization] = set()

        def walk(kustomization: Kustomization) -> Iterator[Kustomization]:
            if kustomization not in seen:
                seen.add(kustomization)
                for child in kustomization.children:
                    yield from walk(child)
                yield kustomization

        return list(walk(self))


def read_all(paths: list[str], reader: FileReader) -> list[Kustomization]:
    """Reads these kustomizations, and all that they include."""
    found: dict[str, Kustomization] = {}
    pending = list(paths)
    for path in pending:
        file = None if path in found else reader.file(path, whole=True)
        if file and (document := file.first_mapping):
            found[path] = _with_references(Kustomization(path, document), reader)
            pending += [ref.path for ref in found[path].references if ref.path and is_kustomization(ref.path)]
    for kustomization in found.values():
        kustomization.children = [
            found[ref.path] for ref in kustomization.references if ref.path in found and ref.field in INCLUDES
        ]
    return list(found.values())


def _with_references(kustomization: Kustomization, reader: FileReader) -> Kustomization:
    names = (where for where in file_fields(kustomization.raw) if _is_name(kustomization, where))
    kustomization.references = [_resolved(kustomization, where, reader) for where in names]
    return kustomization


def is_kustomization(path: str) -> bool:
    return path.rpartition(os.sep)[2] in KUSTOMIZATIONS


def makes_an_object(generator: Any) -> bool:
    """Returns whether a generator's entry makes an object of its own, and does not merge into or replace one."""
    return text_at(generator, "behavior") in ("", "create")


def file_fields(raw: Json) -> list[FieldPath]:
    """Lists every field that is set, and that kustomize may take for the name of a file."""

    def listed(*path: str | int) -> list[FieldPath]:
        entries = path[0] in raw and value_at(raw, path)
        return [(*path, index) for index in range(len(entries))] if isinstance(entries, list) else []

    places: list[FieldPath] = [("openapi", "path")]
    for name in (*INCLUDES, *PLUGINS, "patchesStrategicMerge", "configurations", "crds"):
        places += listed(name)
    places += [(*entry, "path") for name in ("patches", "patchesJson6902", "replacements") for entry in listed(name)]
    places += [entry for entry in listed("patches") if not isinstance(value_at(raw, entry), dict)]  # once files
    for entry in (entry for name in GENERATORS for entry in listed(name)):
        places += [*listed(*entry, "files"), *listed(*entry, "envs"), (*entry, "env")]
    for entry in listed("helmCharts"):
        places += [(*entry, "valuesFile"), *listed(*entry, "additionalValuesFiles")]
    return [place for place in places if value_at(raw, place) not in (None, "")]


def is_inline_patch(raw: Json, where: FieldPath) -> bool:
    text = value_at(raw, where)
    return where[0] in PATCHES and len(where) == 2 and isinstance(text, str) and "\n" in text


def _is_name(kustomization: Kustomization, where: FieldPath) -> bool:
    text = value_at(kustomization.raw, where)
    if not isinstance(text, str) or is_inline_patch(kustomization.raw, where):
        return False
    return not (where[0] in PLUGINS and "\n" in text)  # a plugin's config may be written in place


def _resolved(kustomization: Kustomization, where: FieldPath, reader: FileReader) -> Reference:
    name, key = value_at(kustomization.raw, where), ""
    if "files" in where:
        key, _, name = name.partition("=") if "=" in name else (os.path.basename(name), "", name)
    if "://" in name or os.path.isabs(name) or "\0" in name:
        return Reference(where, name, None, key)
    path = os.path.normpath(f"{kustomization.path}/../{name}")
    if reader.tree.source(path):
        return Reference(where, name, path, key)
    inside = (os.path.join(path, file) for file in KUSTOMIZATIONS)
    return Reference(where, name, next(filter(reader.tree.source, inside), None), key)
