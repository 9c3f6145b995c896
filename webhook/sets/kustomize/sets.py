"""Makes one set of each kustomization that nothing includes: as built, or as far as its pieces show."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from webhook.api.findings import Finding
from webhook.engine.objects import KubeObject
from webhook.fields import FieldPath, Json, mapping_at, mappings_at, text_at, value_at
from webhook.sets import items
from webhook.sets.items import Item, ObjectSet
from webhook.sets.kustomize import graph, pieces
from webhook.sets.kustomize.graph import INCLUDES, PATCHES, Kustomization
from webhook.sets.kustomize.left_out import LeftOut
from webhook.sets.kustomize.pieces import Piece
from webhook.sets.rendering import OFF, Invocation, NotRendered, RenderJob
from webhook.sources import documents, relevance
from webhook.sources.documents import Document, Origin
from webhook.sources.reading import FileReader, decoded
from webhook.text import with_newlines

ORIGIN = "config.kubernetes.io/origin"


def render_jobs(
    reader: FileReader, render: bool, plain_pods: bool, every: bool = False
) -> tuple[list[RenderJob], set[str]]:
    """Returns a job for each set that mentions hardware, or for `every` one, and the files that any set uses."""
    tree = reader.tree
    found = graph.read_all([path for path in (*tree.given, *tree.around) if graph.is_kustomization(path)], reader)
    for kustomization in found:
        for reference in kustomization.references:
            if reference.path in tree.given:
                _read(reference, reader)
    of_interest = {
        kustomization
        for kustomization in found
        if every or any(_is_of_interest(path, reader, plain_pods) for path in kustomization.own_files)
    }
    result = []
    for root in _roots(found):
        closure = root.closure()
        files = _files_of(closure)
        if not of_interest.isdisjoint(closure) and any(map(tree.is_asked_for, files)):
            result.append(_render_job(root, files, reader, render))
    return result, _files_of(found)


def _roots(found: list[Kustomization]) -> list[Kustomization]:
    """Returns those that nothing includes, and then those that only a circle of includes leads to."""
    included = {child for parent in found for child in parent.children}
    roots = [kustomization for kustomization in found if kustomization not in included]
    reached = {member for root in roots for member in root.closure()}
    return [*roots, *(kustomization for kustomization in found if kustomization not in reached)]


def _files_of(kustomizations: list[Kustomization]) -> set[str]:
    return {path for kustomization in kustomizations for path in kustomization.own_files}


def _read(reference: graph.Reference, reader: FileReader) -> None:
    """Reads a file, so that it is reported if broken, whether or not its kustomization concerns us."""
    if reference.path and reference.field.endswith("Generator"):
        reader.text(reference.path)
    elif reference.path:
        reader.file(reference.path, yaml_1_2=reference.field in (*INCLUDES, *PATCHES))


def _is_of_interest(path: str, reader: FileReader, plain_pods: bool) -> bool:
    file = reader.files.get(path)
    if plain_pods and file and any(relevance.has_pod(document.text) for document in file.documents):
        return True
    if file and file.documents and all(document.is_unread for document in file.documents):
        return False
    source = reader.tree.source(path)
    return source is not None and relevance.mentions_hardware(decoded(source))


def _render_job(root: Kustomization, files: set[str], reader: FileReader, render: bool) -> RenderJob:
    from webhook.sets.kustomize import copy

    own = pieces.of(root, reader)
    left_out = LeftOut(root, reader)
    copied = copy.Copy(root, left_out, reader)
    invocation: Invocation | NotRendered
    try:  # here, since the reader is not to be used from several threads
        if root.is_component:
            raise NotRendered("it is a component that no kustomization file includes")
        if broken := next((file for file in map(reader.files.get, sorted(files)) if file and not file.is_sound), None):
            raise NotRendered(f"{broken.source.name} is {broken.skipped or 'faulty'}")
        invocation = copied.invocation() if render else OFF
    except NotRendered as obstacle:
        invocation = obstacle
    note = left_out.note
    unrendered = partial(_unrendered, root, own, bool(note), reader)
    rendered = partial(_rendered, root, own, left_out, reader, copied.original)
    return RenderJob("kustomization", root.path, files, invocation, rendered, unrendered, note and f"built {note}")


def _new_set(root: Kustomization, found: list[Item], is_open: bool, reader: FileReader) -> ObjectSet:
    """Makes a set of the items and the charts that it inflates, which are judged by their values."""
    with_charts = [kustomization for kustomization in root.closure() if kustomization.entries("helmCharts")]
    for kustomization in with_charts:
        raw: Json = {name: kustomization.raw[name] for name in ("namespace", "helmCharts") if name in kustomization.raw}
        found.append(Item(KubeObject(raw), items.in_document(kustomization.document), kustomization.path))
    files = (reader.files.get(path) for kustomization in root.closure() for path in kustomization.own_files)
    objects = ObjectSet(found, is_open=is_open)
    objects.allow_for(filter(None, files))
    return objects


def _unrendered(
    root: Kustomization, own: list[Piece], is_open: bool, reader: FileReader, plain_pods: bool
) -> ObjectSet:
    """Makes a set of the pieces themselves. What no patch touches is whole, and the rest are fragments."""
    found = list(_as_written(root, pieces.of(root, reader, whole=True) if plain_pods else own, reader))
    return _new_set(root, found, is_open or _is_opaque(root) or any(map(_renames, root.closure())), reader)


def _as_written(root: Kustomization, own: list[Piece], reader: FileReader) -> Iterator[Item]:
    closure = root.closure()
    replaced = [target for kustomization in closure for target in _replacement_targets(kustomization, reader)]
    is_opaque = _is_opaque(root)
    for index, piece in enumerate(own):
        item = piece.item
        patches = _patches_to(piece, own[index + 1 :])
        fields = [field for kind, field in replaced if kind in ("", item.subject.written_kind)]
        is_fragment = item.is_fragment or is_opaque or bool(patches or fields)
        yield replace(item, is_fragment=is_fragment, origin=_unless_overridden(item, patches, fields))


def _is_opaque(root: Kustomization) -> bool:
    return root.is_component or any(map(_has_unseen_changes, root.closure()))


def _has_unseen_changes(kustomization: Kustomization) -> bool:
    """Returns whether a transformer, or a patch or component that is out of reach, may change any object."""
    out_of_reach = {reference.field for reference in kustomization.references if reference.path is None}
    return bool(kustomization.entries("transformers") or out_of_reach & {"components", *PATCHES})


def _renames(kustomization: Kustomization) -> bool:
    return bool(kustomization.raw.get("namePrefix") or kustomization.raw.get("nameSuffix"))


def _patches_to(piece: Piece, later: list[Piece]) -> list[Piece]:
    """Picks the later patches that may change a piece. A patch without a name may share its target with any."""
    subject = piece.item.subject
    is_nameless_patch = piece.is_patch and not subject.name
    return [patch for patch in later if patch.is_patch and (is_nameless_patch or patch.applies_to(subject))]


def _replacement_targets(kustomization: Kustomization, reader: FileReader) -> Iterator[tuple[str, str]]:
    """Yields the kind and the field paths that each replacement writes to."""
    entries = list(mappings_at(kustomization.raw, "replacements"))
    for reference in kustomization.references:
        if reference.field == "replacements" and reference.path and (file := reader.file(reference.path, whole=True)):
            entries += [subject.raw for document in file.documents for _, subject in document.objects]
    for target in (target for entry in entries for target in mappings_at(entry, "targets")):
        yield text_at(target, "select", "kind"), str(target.get("fieldPaths"))


def _unless_overridden(item: Item, later: list[Piece], replaced_fields: list[str]) -> Origin:
    def origin(finding: Finding) -> tuple[Document, Finding] | None:
        for path in filter(None, (finding.path, *finding.other_paths)):
            is_patched = any(
                len(pieces.translated(path, item.subject.raw, patch.item.subject.raw)) == len(path) for patch in later
            )
            if is_patched or any(str(path[-1]) in field for field in replaced_fields):
                return None
        return item.origin(finding)

    return origin


def _rendered(
    root: Kustomization,
    own: list[Piece],
    left_out: LeftOut,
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
            note = mapping_at(documents.parse(text_at(subject.raw, "metadata", "annotations", ORIGIN)).value)
            file = original(text_at(note, "path") or text_at(note, "configuredIn"))
            item = Item(subject, partial(_source_of, subject, file, root, own, reader), file)
            origin = _unless_overridden(item, [], left_out.unreplaced_fields(subject))
            found.append(replace(item, origin=origin, is_fragment=left_out.leaves_unfinished(subject)))
    is_open = bool(left_out.note)
    if is_open:  # what a patch writes into an object that we left out shows nowhere else
        found += (
            item for item, piece in zip(_as_written(root, own, reader), own, strict=True) if piece.item.is_fragment
        )
    return replace(_new_set(root, found, is_open, reader), is_rendered=True)


def _source_of(
    built: KubeObject, file: str, root: Kustomization, own: list[Piece], reader: FileReader, finding: Finding
) -> tuple[Document, Finding] | None:
    """Places a finding in the last piece that writes what it is about, or else in the object's resource."""
    resource = _resource(built, file, own) or _resource(built, file, pieces.of(root, reader, whole=True))
    names = [built, *([resource.subject] if resource else [])]  # a patch may have renamed it
    patches = [piece.item for piece in reversed(own) if piece.is_patch and any(map(piece.applies_to, names))]
    for item in (*patches, resource) if resource else patches:
        if path := _where_written(finding, built.raw, item.subject.raw):
            return item.origin(replace(finding, path=path, other_paths=()))
    if resource is None:
        return root.document, items.without_text(finding, ())
    nearest = pieces.translated(finding.path, built.raw, resource.subject.raw)
    return resource.origin(items.without_text(finding, nearest))


def _where_written(finding: Finding, built: Json, piece: Json) -> FieldPath | None:
    """Returns the path at which a piece holds the very value that a finding is about."""
    for path in filter(None, (finding.path, *finding.other_paths)):
        in_piece = pieces.translated(path, built, piece)
        if len(in_piece) == len(path) and _is_same(value_at(piece, in_piece), value_at(built, path)):
            return in_piece
    return None


def _resource(built: KubeObject, file: str, own: list[Piece]) -> Item | None:
    """Finds the resource in a file that most likely became the built object."""

    def likeness(item: Item) -> tuple[bool, int, bool]:
        name = item.subject.name  # a prefix or a suffix may have been added to it
        return name in built.name, len(name), item.subject.namespace == built.namespace

    in_file = (piece.item for piece in own if not piece.is_patch and piece.item.file == file)
    same_kind = (item for item in in_file if item.subject.written_kind == built.written_kind)
    return max(same_kind, key=likeness, default=None)


def _is_same(written: object, built: object) -> bool:
    if isinstance(written, str) and isinstance(built, str):
        # kustomize trims an inline patch, and with it the last line break of a text at its end.
        return with_newlines(written).strip("\ufeff\n") == with_newlines(built).strip("\ufeff\n")
    return written == built
