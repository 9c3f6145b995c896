"""Holds objects to judge, each with the way back to where it is written, and the sets that they are judged in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from webhook.api.findings import Finding
from webhook.api.watches import Watch
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.fields import FieldPath
from webhook.sources.documents import Document, Origin
from webhook.sources.reading import TEMPLATE, File, decoded
from webhook.sources.relevance import mentions_hardware

_REFERRED_TO = [f"kind: {watch.kind.name}".encode() for watch in REGISTRY.all_of(Watch) if watch.is_referred_to]


@dataclass(eq=False, slots=True)
class Item:
    subject: KubeObject
    origin: Origin
    file: str
    is_fragment: bool = False  # it is judged only for what it says, and nothing is judged by it
    is_template: bool = False
    label: str | None = None  # of the object that it is written in, if it is implied by that
    depth: int = 0
    written: tuple[Document, FieldPath] | None = None  # if it stands in a file just as it is

    def may_be_told_in(self, files: set[str]) -> bool:
        """Returns whether a finding about the item may be in these files.

        What is built or implied may come of several files.
        """
        return self.written is None or self.file in files or bool(self.written[0].outer)


@dataclass(eq=False)
class ObjectSet:
    """Holds objects that go to one cluster together."""

    items: list[Item]
    background: list[Item] = field(default_factory=list)  # judged in another set
    is_rendered: bool = False
    unseen: set[str] = field(default_factory=set)  # names of objects that it has, but that we cannot read
    is_open: bool = False  # it has objects of which we do not even know the names

    def allow_for(self, files: Iterable[File]) -> None:
        """Allows for files that cannot be read.

        What is encrypted, broken or a template may be the object that seems to be missing.
        """
        for file in files:
            self.unseen |= {subject.name for document in file.encrypted for _, subject in document.objects}
            is_unreadable = file.skipped == TEMPLATE or any(
                document.findings and document.value is None for document in file.documents
            )
            data = file.source.data
            self.is_open |= is_unreadable and (
                any(key in data for key in _REFERRED_TO)
                or (b"ConfigMap" in data and mentions_hardware(decoded(file.source)))
            )


def in_document(document: Document, prefix: FieldPath = ()) -> Origin:
    return lambda finding: (document, finding.under(prefix))


def at(origin: Origin, prefix: FieldPath) -> Origin:
    return lambda finding: origin(finding.under(prefix))


def only_at(origin: Origin, path: FieldPath) -> Origin:
    """Puts findings at one path, for what has no text of its own there."""
    return lambda finding: origin(without_text(finding, path))


def without_text(finding: Finding, path: FieldPath) -> Finding:
    return replace(finding, path=path, position=None, edits=())


def of(document: Document, namespace: str = "", is_fragment: bool = False) -> Iterator[Item]:
    """Makes fresh objects of a document each time, since each set lays them over others."""
    for path, found in document.objects:
        subject = found if document.is_bare else KubeObject(found.raw, namespace)
        yield Item(
            subject,
            in_document(document, path),
            document.file,
            is_fragment or document.is_template,
            document.is_template,
            depth=document.depth,
            written=(document, path),
        )
