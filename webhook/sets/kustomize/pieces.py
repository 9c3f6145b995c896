"""The pieces that a kustomization is built from: resources, generated ConfigMaps and patches."""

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
from webhook.sets.kustomize.graph import INCLUDES, PATCHES, Kustomization, is_kustomization
from webhook.sources.documents import Document, Origin
from webhook.sources.reading import FileReader

_GROUPS = {name: group for group, name in REGISTRY.kinds}


@dataclass(eq=False)
class Piece:
    item: Item
    target: Json | None = None  # for a patch: the kind and name that it applies to, if it says
    is_patch: bool = False

    def applies_to(self, subject: KubeObject) -> bool:
        """In doubt, yes: prefixes and suffixes change names along the way."""
        own = self.item.subject
        kind, name = (
            (text_at(self.target, "kind"), text_at(self.target, "name"))
            if self.target
            else (own.written_kind, own.name)
        )
        is_pattern = bool(self.target and re.search(r"[|*?+\[(]", kind + name))
        return is_pattern or (kind in ("", subject.written_kind) and name in subject.name)


def of(root: Kustomization, reader: FileReader, whole: bool = False) -> list[Piece]:
    """In the order that they take effect. `whole` has the resources that do not seem to concern us too."""
    namespaces = _namespaces(root)
    found: list[Piece] = []
    for each in root.closure():
        for reference in each.references:
            if reference.field in INCLUDES and reference.path and not is_kustomization(reference.path):
                file = reader.file(reference.path, yaml_1_2=True, whole=whole)
                for document in file.documents if file else ():
                    found += map(Piece, items.of(document, namespaces[each]))
        found += _generated(each, namespaces[each], reader)
        found += (piece for name in PATCHES for piece in _patches(each, name, namespaces[each], reader))
    return found


def _namespaces(root: Kustomization) -> dict[Kustomization, str]:
    """The outermost `namespace` wins."""
    found = {root: text_at(root.raw, "namespace")}
    for each in reversed(root.closure()):
        for child in each.children:
            found.setdefault(child, found[each] or text_at(child.raw, "namespace"))
    return found


def _generated(each: Kustomization, namespace: str, reader: FileReader) -> Iterator[Piece]:
    for index, entry in enumerate(each.entries("configMapGenerator")):
        where: FieldPath = ("configMapGenerator", index)
        own = items.in_document(each.document)
        data: Json = {}
        origins: dict[str, tuple[FieldPath, Origin]] = {}
        is_whole = text_at(entry, "behavior") in ("", "create")
        for reference in (ref for ref in each.references if ref.where[:2] == where):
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
        item = Item(subject, _in_generator(own, where, origins), each.path, is_fragment=not is_whole)
        yield Piece(item, is_patch=text_at(entry, "behavior") not in ("", "create"))


def _in_generator(own: Origin, where: FieldPath, origins: dict[str, tuple[FieldPath, Origin]]) -> Origin:
    """A finding within a text is in that text's file. One about its key is in the kustomization."""

    def origin(finding: Finding) -> tuple[Document, Finding] | None:
        entry, of_text = origins.get(str(finding.path[1]), (where, None)) if len(finding.path) > 1 else (where, None)
        return (
            of_text(replace(finding, path=()))
            if of_text and finding.position
            else own(items.without_text(finding, entry))
        )

    return origin


def _patches(each: Kustomization, name: str, namespace: str, reader: FileReader) -> Iterator[Piece]:
    holder = Item(KubeObject(each.raw), items.in_document(each.document), each.path)
    for index, entry in enumerate(each.entries(name)):
        path = next((ref.path for ref in each.references if ref.where[:2] == (name, index)), None)
        file = reader.file(path, yaml_1_2=True, whole=True) if path else None
        inline: FieldPath = (name, index) if isinstance(entry, str) else (name, index, "patch")
        target = mapping_at(entry, "target") or None
        for document in file.documents if file else embedded.parsed(holder, inline, yaml_1_2=True):
            for item in items.of(document, namespace, is_fragment=True):
                item = replace(item, file=path or each.path, written=None)  # noqa: PLW2901
                is_operation = "op" in item.subject.raw and isinstance(item.subject.raw.get("path"), str)
                yield Piece(_operation(item, target, namespace) if is_operation else item, target, is_patch=True)


def _operation(item: Item, target: Json | None, namespace: str) -> Item:
    """One operation of a JSON patch, as the part of an object that it writes."""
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
    """As much of a path in a built object as a piece has, in the piece's own terms. Lists are merged by name."""
    own: FieldPath = ()
    here: Any = built
    there: Any = piece
    for step in path:
        if isinstance(there, list) and isinstance(step, int):
            names = [text_at(each, "name") for each in there]
            name = text_at(value_at(here, (step,)), "name")
            index = names.index(name) if name and name in names else None if any(names) else min(step, len(there) - 1)
            if index is None or index < 0:
                break
            own, there = (*own, index), there[index]
        elif isinstance(there, dict) and step in there:
            own, there = (*own, step), there[step]
        else:
            break
        here = value_at(here, (step,))
    return own
