"""Each kustomization that nothing includes is one set: as built, or as far as its pieces show."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from webhook.api.findings import Finding
from webhook.engine.objects import KubeObject
from webhook.fields import Json, mapping_at, mappings_at, text_at, value_at
from webhook.sets import items
from webhook.sets.items import Item, ObjectSet
from webhook.sets.kustomize import graph, pieces
from webhook.sets.kustomize.graph import INCLUDES, PATCHES, Kustomization
from webhook.sets.kustomize.pieces import Piece
from webhook.sets.rendering import OFF, Job, NotRendered, RenderJob
from webhook.sources import documents, relevance
from webhook.sources.documents import Document, Origin
from webhook.sources.reading import FileReader, decoded
from webhook.text import listing, with_newlines

_ORIGIN = "config.kubernetes.io/origin"


def plans(reader: FileReader, render: bool, plain_pods: bool) -> tuple[list[RenderJob], set[str]]:
    """The plans for those that mention hardware, and the files that any kustomization uses."""
    tree = reader.tree
    found = graph.read_all([path for path in (*tree.given, *tree.around) if graph.is_kustomization(path)], reader)
    for reference in (ref for each in found for ref in each.references if ref.path in tree.given):
        _read(reference, reader)
    included = {child for each in found for child in each.children}
    roots = [each for each in found if each not in included]
    reached = {each for root in roots for each in root.closure()}
    hardware = {each: any(_is_of_interest(path, reader, plain_pods) for path in each.own_files) for each in found}
    result = []
    for root in (*roots, *(each for each in found if each not in reached)):  # the latter include each other
        closure = root.closure()
        files = {path for each in closure for path in each.own_files}
        if any(hardware[each] for each in closure) and any(map(tree.is_asked_for, files)):
            result.append(_plan(root, files, reader, render))
    return result, {path for each in found for path in each.own_files}


def _read(reference: graph.Reference, reader: FileReader) -> None:
    """So that a broken file is reported, whether or not its kustomization concerns us."""
    if reference.path and reference.field.endswith("Generator"):
        reader.text(reference.path)
    elif reference.path:
        reader.file(reference.path, yaml_1_2=reference.field in (*INCLUDES, *PATCHES))


def _is_of_interest(path: str, reader: FileReader, plain_pods: bool) -> bool:
    file = reader.files.get(path)
    if plain_pods and file and any(relevance.has_pod(each.text) for each in file.documents):
        return True
    if file and file.documents and all(each.is_unread for each in file.documents):
        return False
    source = reader.tree.source(path)
    return source is not None and relevance.mentions_hardware(decoded(source))


def _plan(root: Kustomization, files: set[str], reader: FileReader, render: bool) -> RenderJob:
    from webhook.sets.kustomize import copy

    own = pieces.of(root, reader)
    left_out, copied = copy.left_out(root), copy.Copy(root, reader)
    job: Job | NotRendered
    try:  # here, since the reader is not to be used from several threads
        if root.is_component:
            raise NotRendered("it is a component that nothing includes")
        if broken := next((file for file in map(reader.files.get, sorted(files)) if file and not file.is_sound), None):
            raise NotRendered(f"{broken.source.name} is {broken.skipped or 'faulty'}")
        job = copied.job() if render else OFF
    except NotRendered as obstacle:
        job = obstacle
    note = f"built without {listing(left_out, 3)}, since nothing is fetched or run" if left_out else ""
    unrendered = partial(_unrendered, root, own, bool(left_out), reader)
    rendered = partial(_rendered, root, own, bool(left_out), reader, copied.original)
    return RenderJob("kustomization", root.path, files, job, rendered, unrendered, note)


def _new_set(root: Kustomization, found: list[Item], is_open: bool, reader: FileReader) -> ObjectSet:
    """With the charts that it inflates, which are judged by their values."""
    with_charts = [each for each in root.closure() if each.entries("helmCharts")]
    for each in with_charts:
        raw: Json = {name: each.raw[name] for name in ("namespace", "helmCharts") if name in each.raw}
        found.append(Item(KubeObject(raw), items.in_document(each.document), each.path))
    files = (reader.files.get(path) for each in root.closure() for path in each.own_files)
    objects = ObjectSet(found, is_open=is_open)
    objects.allow_for(filter(None, files))
    return objects


def _unrendered(
    root: Kustomization, own: list[Piece], is_open: bool, reader: FileReader, plain_pods: bool
) -> ObjectSet:
    """What no patch touches is whole. The rest are fragments."""
    own = pieces.of(root, reader, whole=True) if plain_pods else own
    closure = root.closure()
    replaced = [target for each in closure for target in _replacement_targets(each, reader)]
    is_opaque = root.is_component or any(
        each.entries("transformers")
        or any(ref.path is None and ref.field in ("components", *PATCHES) for ref in each.references)
        for each in closure
    )
    found = []
    for position, piece in enumerate(own):
        subject = piece.item.subject
        later = [
            each
            for each in own[position + 1 :]
            if each.is_patch and (each.applies_to(subject) or (piece.is_patch and not subject.name))
        ]
        fields = [name for kind, name in replaced if kind in ("", subject.written_kind)]
        is_fragment = piece.item.is_fragment or is_opaque or bool(later or fields)
        found.append(replace(piece.item, is_fragment=is_fragment, origin=_unless_overridden(piece.item, later, fields)))
    renames = any(each.raw.get("namePrefix") or each.raw.get("nameSuffix") for each in closure)
    return _new_set(root, found, is_open or is_opaque or renames, reader)


def _replacement_targets(each: Kustomization, reader: FileReader) -> Iterator[tuple[str, str]]:
    """The kind and the field path of each."""
    entries = list(mappings_at(each.raw, "replacements"))
    for reference in each.references:
        if reference.field == "replacements" and reference.path and (file := reader.file(reference.path, whole=True)):
            entries += [subject.raw for document in file.documents for _, subject in document.objects]
    for target in (target for entry in entries for target in mappings_at(entry, "targets")):
        yield text_at(target, "select", "kind"), str(target.get("fieldPaths"))


def _unless_overridden(item: Item, later: list[Piece], replaced_fields: list[str]) -> Origin:
    def origin(finding: Finding) -> tuple[Document, Finding] | None:
        for path in filter(None, (finding.path, *finding.other_paths)):
            is_patched = any(
                len(pieces.translated(path, item.subject.raw, each.item.subject.raw)) == len(path) for each in later
            )
            if is_patched or any(str(path[-1]) in field for field in replaced_fields):
                return None
        return item.origin(finding)

    return origin


def _rendered(
    root: Kustomization,
    own: list[Piece],
    is_open: bool,
    reader: FileReader,
    original: Callable[[str], str],
    output: str,
    plain_pods: bool,
) -> ObjectSet:
    found = []
    for document in documents.of_text(output, concerns_us=relevance.sieve(plain_pods)):
        for _, subject in document.objects:
            if "mac" in mapping_at(subject.raw, "sops"):
                continue
            note = mapping_at(documents.parse(text_at(subject.raw, "metadata", "annotations", _ORIGIN)).value)
            file = original(text_at(note, "path") or text_at(note, "configuredIn"))
            found.append(Item(subject, partial(_source_of, subject, file, root, own, reader), file))
    return replace(_new_set(root, found, is_open, reader), is_rendered=True)


def _source_of(
    built: KubeObject, file: str, root: Kustomization, own: list[Piece], reader: FileReader, finding: Finding
) -> tuple[Document, Finding] | None:
    """The last piece that writes what the finding is about, or else the resource that the object came from."""
    resource = _resource(built, file, own) or _resource(built, file, pieces.of(root, reader, whole=True))
    names = [built, *([resource.subject] if resource else [])]  # a patch may have renamed it
    patches = [each.item for each in reversed(own) if each.is_patch and any(map(each.applies_to, names))]
    for item in (*patches, *filter(None, [resource])):
        for path in (finding.path, *finding.other_paths):
            there = pieces.translated(path, built.raw, item.subject.raw)
            if (
                path
                and len(there) == len(path)
                and _is_same(value_at(item.subject.raw, there), value_at(built.raw, path))
            ):
                return item.origin(replace(finding, path=there, other_paths=()))
    if resource is None:
        return root.document, items.without_text(finding, ())
    return resource.origin(
        items.without_text(finding, pieces.translated(finding.path, built.raw, resource.subject.raw))
    )


def _resource(built: KubeObject, file: str, own: list[Piece]) -> Item | None:
    alike = [each.item for each in own if not each.is_patch and each.item.file == file]
    alike = [each for each in alike if each.subject.written_kind == built.written_kind]
    return max(
        alike,
        key=lambda each: (
            each.subject.name in built.name,
            len(each.subject.name),
            each.subject.namespace == built.namespace,
        ),
        default=None,
    )


def _is_same(written: object, built: object) -> bool:
    if isinstance(written, str) and isinstance(built, str):
        # kustomize trims an inline patch, and with it the last line break of a text at its end.
        return with_newlines(written).strip("\ufeff\n") == with_newlines(built).strip("\ufeff\n")
    return written == built
