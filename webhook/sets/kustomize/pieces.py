"""Finds the pieces that a kustomization is built from: resources, generated ConfigMaps and patches."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from webhook import limits
from webhook.api.findings import Finding
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.fields import FieldPath, Json, mapping_at, text_at, value_at
from webhook.sets import embedded, items
from webhook.sets.items import Item
from webhook.sets.kustomize.graph import INCLUDES, PATCHES, Kustomization, is_kustomization, makes_an_object
from webhook.sources.documents import Document, Origin
from webhook.sources.reading import FileReader

_GROUPS = {name: group for group, name in REGISTRY.kinds}


@dataclass(eq=False)
class Piece:
    item: Item
    target: Json | None = None  # for a patch: the kind and name that it applies to, if it says
    is_patch: bool = False

    def applies_to(self, subject: KubeObject) -> bool:
        """Returns whether it may patch an object. In doubt it may, as prefixes and suffixes change names."""
        own = self.item.subject
        kind, name = own.written_kind, own.name
        if self.target:
            kind, name = text_at(self.target, "kind"), text_at(self.target, "name")
            if re.search(r"[|*?+\[(]", kind + name):  # a pattern
                return True
        return kind in ("", subject.written_kind) and name in subject.name


def of(root: Kustomization, reader: FileReader, whole: bool = False) -> list[Piece]:
    """Lists the pieces in the order that they take effect. `whole` adds resources that do not seem to concern us."""
    namespaces = _namespaces(root)
    found: list[Piece] = []
    for kustomization in root.closure():
        for reference in kustomization.references:
            if reference.field in INCLUDES and reference.path and not is_kustomization(reference.path):
                file = reader.file(reference.path, yaml_1_2=True, whole=whole)
                for document in file.documents if file else ():
                    found += map(Piece, items.of(document, namespaces[kustomization]))
        found += _generated(kustomization, namespaces[kustomization], reader)
        for name in PATCHES:
            found += _patches(kustomization, name, namespaces[kustomization], reader)
    return found


def _namespaces(root: Kustomization) -> dict[Kustomization, str]:
    """Returns the namespace of each kustomization. The outermost `namespace` wins."""
    found = {root: text_at(root.raw, "namespace")}
    for kustomization in reversed(root.closure()):
        for child in kustomization.children:
            found.setdefault(child, found[kustomization] or text_at(child.raw, "namespace"))
    return found


def _generated(kustomization: Kustomization, namespace: str, reader: FileReader) -> Iterator[Piece]:
    for index, entry in enumerate(kustomization.entries("configMapGenerator")):
        where: FieldPath = ("configMapGenerator", index)
        own = items.in_document(kustomization.document)
        data: Json = {}
        origins: dict[str, tuple[FieldPath, Origin]] = {}
        is_whole = makes_an_object(entry)
        for reference in (ref for ref in kustomization.references if ref.where[:2] == where):
            text = reader.text(reference.path) if reference.path and reference.key else None
            is_whole = is_whole and text is not None
            if text:
                data[reference.key], origins[reference.key] = text.text, (reference.where, items.in_document(text))
        literals = mapping_at(entry).get("literals")
        for number, literal in enumerate(literals if isinstance(literals, list) else ()):
            key, _, value = str(literal).partition("=")
            data[key] = value
            origins[key] = (*where, "literals", number), items.only_at(own, (*where, "literals", number))
        metadata = {"name": text_at(entry, "name"), "namespace": text_at(entry, "namespace")}
        subject = KubeObject({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}, namespace)
        item = Item(subject, _in_generator(own, where, origins), kustomization.path, is_fragment=not is_whole)
        yield Piece(item, is_patch=not makes_an_object(entry))


def _in_generator(own: Origin, where: FieldPath, origins: dict[str, tuple[FieldPath, Origin]]) -> Origin:
    """Places a finding within a text in that text's file, and one about its key in the kustomization."""

    def origin(finding: Finding) -> tuple[Document, Finding] | None:
        if len(finding.path) < 2 or (key := str(finding.path[1])) not in origins:
            return own(items.without_text(finding, where))
        entry, of_text = origins[key]
        return of_text(replace(finding, path=())) if finding.position else own(items.without_text(finding, entry))

    return origin


def _patches(kustomization: Kustomization, name: str, namespace: str, reader: FileReader) -> Iterator[Piece]:
    holder = Item(KubeObject(kustomization.raw), items.in_document(kustomization.document), kustomization.path)
    for index, entry in enumerate(kustomization.entries(name)):
        path = next((ref.path for ref in kustomization.references if ref.where[:2] == (name, index)), None)
        file = reader.file(path, yaml_1_2=True, whole=True) if path else None
        inline: FieldPath = (name, index) if isinstance(entry, str) else (name, index, "patch")
        target = mapping_at(entry, "target") or None
        for document in file.documents if file else embedded.parsed(holder, inline, yaml_1_2=True):
            for item in items.of(document, namespace, is_fragment=True):
                item = replace(item, file=path or kustomization.path, written=None)  # noqa: PLW2901
                is_operation = "op" in item.subject.raw and isinstance(item.subject.raw.get("path"), str)
                yield Piece(_operation(item, target, namespace) if is_operation else item, target, is_patch=True)


def _operation(item: Item, target: Json | None, namespace: str) -> Item:
    """Turns one operation of a JSON patch into the part of an object that it writes."""
    operation = item.subject.raw
    steps = [
        step.replace("~1", "/").replace("~0", "~") for step in operation["path"].split("/")[1:][: limits.MAX_DEPTH]
    ]
    value: Any = operation.get("value") if operation["op"] in ("add", "replace") else None
    for step in reversed(steps):
        value = [value] if step == "-" or step.isdecimal() else {step: value}
    kind = text_at(target, "kind")
    group = text_at(target, "group") or _GROUPS.get(kind, "")
    raw = {"apiVersion": f"{group}/v1" if group else "v1", "kind": kind} | mapping_at(value)

    def origin(finding: Finding) -> tuple[Document, Finding] | None:
        if len(finding.path) >= len(steps) and "value" in operation:
            return item.origin(finding.moved(lambda path: ("value", *path[len(steps) :])))
        return item.origin(items.without_text(finding, ("path",)))

    label = "/".join(filter(None, (kind, text_at(target, "name"))))
    return replace(item, subject=KubeObject(raw, namespace), origin=origin, label=label)


def translated(path: FieldPath, built: Json, piece: Json) -> FieldPath:
    """Returns as much of a path in a built object as a piece has, in the piece's own terms."""
    own: FieldPath = ()
    in_built: Any = built
    in_piece: Any = piece
    for step in path:
        in_built = value_at(in_built, (step,))
        own_step: str | int | None = None
        if isinstance(in_piece, list) and isinstance(step, int):
            own_step = _index_in(in_piece, text_at(in_built, "name"), step)
        elif isinstance(in_piece, dict) and step in in_piece:
            own_step = step
        if own_step is None:
            break
        own, in_piece = (*own, own_step), in_piece[own_step]
    return own


def _index_in(entries: list[Any], name: str, built_index: int) -> int | None:
    """Finds a built list's entry in a piece's list: by name, as kustomize merges them, or by place if none has one."""
    names = [text_at(entry, "name") for entry in entries]
    if any(names):
        return names.index(name) if name and name in names else None
    return min(built_index, len(entries) - 1) if entries else None
