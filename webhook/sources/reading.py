"""Reads each file once, and sorts out what is no manifest yet: templates, encrypted files, other programs' data."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from webhook import limits
from webhook.api.input_rules import SYNTAX
from webhook.fields import mapping_at
from webhook.sources import block_scalar_repair, documents, markers, relevance, templates
from webhook.sources.documents import Document, Source
from webhook.sources.located import Edit, Located, edits_of
from webhook.sources.tree import FileTree
from webhook.text import with_newlines

TEMPLATE, ENCRYPTED, NO_MANIFEST = "a template", "encrypted", "no manifest"


@dataclass(eq=False)
class File:
    source: Source
    documents: list[Document]
    skipped: str | None = None  # why some or all of it is not judged
    encrypted: list[Document] = field(default_factory=list)
    findings: list[Located] = field(default_factory=list)

    @property
    def edits(self) -> list[Edit]:
        return edits_of(self.findings)

    @property
    def first_mapping(self) -> Document | None:
        return next((document for document in self.documents if isinstance(document.value, dict)), None)

    @property
    def is_sound(self) -> bool:
        return self.skipped in (None, ENCRYPTED) and not any(document.findings for document in self.documents)


def as_given(source: Source, path: str = "") -> File:
    """Reads a file with nothing passed over."""
    return _file(source, path, [block_scalar_repair.fixed(document) for document in documents.read(source)])


def _file(source: Source, path: str, found: list[Document], skipped: str | None = None) -> File:
    for document in found:
        document.file = path
    return File(source, found, skipped)


Parses = dict[tuple[str, bool, bool], File]  # kept from run to run, by path and way of reading


class FileReader:
    def __init__(self, tree: FileTree, parses: Parses | None = None) -> None:
        self.tree, self._parses = tree, parses
        self.files: dict[str, File] = {}

    def file(self, path: str, yaml_1_2: bool = False, whole: bool = False) -> File | None:
        """Reads a file once. `whole` also reads the documents that do not seem to concern us."""
        file = self.files.get(path)
        if file is None:
            if (source := self.tree.source(path)) is None:
                return None
            may_skim = not whole and (path in self.tree.walked or path not in self.tree.given)
            file = as_given(source, path) if path in self.tree.piped else self._parsed(source, path, yaml_1_2, may_skim)
            self.files[path] = file
        elif whole and any(document.is_unread for document in file.documents):
            read = self._parsed(file.source, path, yaml_1_2, may_skim=False).documents
            known = {document.first_line: document for document in file.documents if not document.is_unread}
            file.documents = [known.get(document.first_line, document) for document in read]
        return file

    def _parsed(self, source: Source, path: str, yaml_1_2: bool, may_skim: bool) -> File:
        if self._parses is None:
            return _sorted_out(source, path, yaml_1_2, may_skim)
        key = path, yaml_1_2, may_skim
        if key not in self._parses or self._parses[key].source != source:
            self._parses[key] = _sorted_out(source, path, yaml_1_2, may_skim)
        return replace(self._parses[key])  # a run sets its fields

    def again_for(self, path: str, matters: Callable[[str], bool]) -> None:
        """Reads a file again, if a document that was passed over matters after all."""
        file = self.files.get(path)
        if file and any(document.is_unread and matters(document.text) for document in file.documents):
            self.file(path, whole=True)

    def template(self, path: str) -> File | None:
        """Reads a file as a chart's template, whether or not it happens to parse."""
        if path not in self.files and (source := self.tree.source(path)):
            self.files[path] = _as_template(source, path)
        return self.files.get(path)

    def text(self, path: str) -> Document | None:
        """Reads a whole file as one text, as it is when it becomes the value of a ConfigMap's key."""
        if (source := self.tree.source(path)) is None or len(source.data) > limits.MAX_BYTES:
            return None
        self.files.setdefault(path, File(source, []))
        return Document(decoded(source), is_bare=True, file=path)


def decoded(source: Source) -> str:
    return with_newlines(source.data.decode("utf-8-sig", "replace"))


def _sorted_out(source: Source, path: str, yaml_1_2: bool, may_skim: bool) -> File:
    if templates.is_named_as_one(path):
        return _as_template(source, path)
    found = list(documents.read(source, yaml_1_2, relevance.concerns_us if may_skim else None))
    if len(found) == 1 and found[0].is_unread:  # most files of most repositories
        return _file(source, path, found)
    broken = [document for document in found if document.findings]
    if any(map(_is_template, broken)):
        return _as_template(source, path)
    if broken and not _is_meant_for_a_cluster(source, broken, may_skim):
        return _file(source, path, [document for document in found if not document.findings], NO_MANIFEST)
    encrypted = [document for document in found if "mac" in mapping_at(document.value, "sops")]
    kept = [_fixed(document, yaml_1_2) for document in found if document not in encrypted]
    file = _file(source, path, kept, ENCRYPTED if encrypted else None)
    file.encrypted = encrypted
    return file


def _fixed(document: Document, yaml_1_2: bool) -> Document:
    if document.is_unread:
        return document
    if document.findings and (filled := _parsed_without_markers(document, yaml_1_2)):
        document = filled
    return block_scalar_repair.fixed(document)


def _parsed_without_markers(document: Document, yaml_1_2: bool = False) -> Document | None:
    text = markers.neutralised(document.text)
    parsed = documents.parse(text, document.first_line, yaml_1_2=yaml_1_2) if text != document.text else None
    return parsed if parsed and not parsed.findings else None


def _is_template(broken: Document) -> bool:
    """Returns whether a document is broken only because it is a template.

    Directives in a quoted string or a block, such as an alert's, do not excuse a manifest that is simply broken.
    """
    fault = broken.findings[0]
    if fault.rule != SYNTAX.id or not fault.position or not markers.has_directive(broken.text):
        return False
    up_to_fault = "\n".join(broken.lines_as_written[: fault.position.line + 1])
    is_at_fault = markers.has_directive(fault.position.source) or markers.has_directive_line(up_to_fault)
    return is_at_fault or _parsed_without_markers(broken) is not None


def _is_meant_for_a_cluster(source: Source, broken: list[Document], may_skim: bool) -> bool:
    text = decoded(source).replace("\0", "")  # so that words show in UTF-16 too
    if broken[0].findings[0].rule != SYNTAX.id:  # kubectl may well take it, so this matters only if we have to read it
        return not may_skim or relevance.mentions_hardware(text)
    return relevance.is_manifest(text) or relevance.is_values_or_config(text)


def _as_template(source: Source, path: str) -> File:
    text = decoded(source)
    is_worth_it = len(source.data) <= limits.MAX_BYTES and relevance.mentions_hardware(text)
    return _file(source, path, templates.read(text, relevance.concerns_us) if is_worth_it else [], TEMPLATE)
