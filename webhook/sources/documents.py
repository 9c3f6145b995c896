"""Cuts a user's file into documents. Each is parsed alone, so one broken document hides no other."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from webhook import limits
from webhook.api import grammar
from webhook.api.findings import Finding
from webhook.api.input_rules import ENCODING, SYNTAX
from webhook.engine import objects
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.fields import FieldPath, Json
from webhook.text import Lines, with_newlines
from webhook.yamlkit import yamltree
from webhook.yamlkit.faults import Damage, Position
from webhook.yamlkit.positions import Locator
from webhook.yamlkit.yamltree import LimitError, YamlError

# Before `---`, after `...`, and between the objects of a JSON stream.
_BOUNDARY = re.compile(r"\n(?:(?=---(?:\s|$))|\.\.\.[ \t]*(?:#.*)?\n|(?<=\}\n)(?=\{))")
# What libyaml's parser lets pass, and a reader does not: an alias without an anchor, and a mapping as a key.
_ALIAS = re.compile(r"\*(?<=[:-] \*)[\w-]+ *\n")
_UNQUOTED_BRACES = re.compile(r"\{\{(?:(?<=[:-] \{\{)|(?<=[ \n] \{\{)|(?<=\n\{\{)|(?<=^\{\{))")
_DIRECTIVES = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+%")
_KUBERNETES_OBJECT = re.compile(r"""(?m)^[^#\n]*?\b(?:kind|apiVersion)["']?[ \t]*:""")


class Source(NamedTuple):
    name: str
    data: bytes


@dataclass(eq=False)
class Document:
    """Holds one YAML document. Findings of its own have a position in its text, and no path."""

    text: str
    first_line: int = 0
    value: Any = None
    is_bare: bool = False
    growth: int = 0
    findings: list[Finding] = field(default_factory=list)
    excerpt: bool = False
    original: list[str] | None = None  # the lines as written, if `text` has its indentation fixed
    file: str = ""  # its path in the FileTree; empty for a text inside another document
    outer: "Origin | None" = None  # for such a text: where a finding at one of its positions is
    depth: int = 0  # of embedding
    is_unread: bool = False  # it is well-formed and does not concern us, so it has no value
    is_template: bool = False  # `text` is what is left of one, without its directives
    patches: dict[FieldPath, list[Json]] = field(default_factory=dict)  # by the path of the object

    @cached_property
    def objects(self) -> list[tuple[FieldPath, KubeObject]]:
        if self.is_bare:
            return [((), KubeObject.bare(self.text))]
        return [(path, KubeObject(raw)) for path, raw in objects.objects_in(self.value)]

    @cached_property
    def locator(self) -> Locator:
        """Parses the text again on demand: few documents have findings, and a tree weighs more than its value."""
        return Locator(self.text, None if self.value is None else yamltree.compose(self.text, self.excerpt).root)

    @cached_property
    def lines_as_written(self) -> list[str]:
        return self.original or self.text.split("\n")

    def position(self, path: FieldPath, position: Position | None) -> tuple[int, int]:
        return (position.line, position.column) if position and not path else self.locator.position(path, position)


Origin = Callable[[Finding], tuple[Document, Finding] | None]  # None: that part of it never takes effect


def read(
    source: Source, yaml_1_2: bool = False, concerns_us: Callable[[str], bool] | None = None
) -> Iterator[Document]:
    """Yields a file's documents. With `concerns_us`, others are only checked for syntax."""
    if len(source.data) > limits.MAX_BYTES:
        yield _unreadable(grammar.LIMIT.at((), f"the file is past {limits.SIZE_LIMIT}"))
        return
    try:
        text = with_newlines(source.data.decode("utf-8-sig"))
    except UnicodeDecodeError as failure:
        position = Position(source.data.count(b"\n", 0, failure.start), 0, "")
        yield _unreadable(ENCODING.at((), f"the file is not UTF-8: {failure.reason}", position=position))
        return
    yield from of_text(text, yaml_1_2, concerns_us)


def of_text(text: str, yaml_1_2: bool = False, concerns_us: Callable[[str], bool] | None = None) -> Iterator[Document]:
    if _is_bare(text):  # as a whole, since upstream ignores its later documents
        yield Document(text, is_bare=True)
        return
    growth = 0
    for first_line, part in split(text):
        if concerns_us and not concerns_us(part) and _is_sound(part):
            yield Document(part, first_line, is_unread=True)
            continue
        document = (
            Document(part, first_line, is_bare=True) if _is_bare(part) else parse(part, first_line, False, yaml_1_2)
        )
        growth += document.growth
        if growth > limits.MAX_BYTES:
            message = f"the file is past {limits.SIZE_LIMIT} once its aliases are expanded"
            yield Document(part, first_line, findings=[grammar.LIMIT.at((), message)])
            return
        yield document


def _is_sound(text: str) -> bool:
    return not (_ALIAS.search(text) or _UNQUOTED_BRACES.search(text)) and yamltree.is_well_formed(text)


def _unreadable(finding: Finding) -> Document:
    return Document("", findings=[finding])


def _is_bare(text: str) -> bool:
    if text.startswith("apiVersion:") or "\napiVersion:" in text:  # the usual case, found fast
        return False
    is_object = ("kind" in text or "apiVersion" in text) and _KUBERNETES_OBJECT.search(text)
    return not is_object and REGISTRY.formats.is_bare_config(text)


def split(text: str) -> Iterator[tuple[int, str]]:
    start = line = 0
    for boundary in _BOUNDARY.finditer(text):
        part = text[start : boundary.end()]
        if not _DIRECTIVES.match(part) or "\n---" in part:  # a directive belongs to the document after it
            yield line, part
            start, line = boundary.end(), line + part.count("\n")
    yield line, text[start:]


def whole(tree: yamltree.Tree) -> yamltree.Tree:
    """Refuses a document that text follows, which no parser would read."""
    if (rest := tree.dropped if tree.dropped is not None else tree.later_document) is not None:
        raise YamlError("this line is outside the document that the first line began", rest)
    return tree


def parse(text: str, first_line: int = 0, excerpt: bool = False, yaml_1_2: bool = False) -> Document:
    try:
        tree = whole(yamltree.compose(text, excerpt))
        return Document(text, first_line, yamltree.plain(tree.root, yaml_1_2), growth=tree.growth, excerpt=excerpt)
    except YamlError as failure:
        lines = Lines(text)
        line, column = lines.position(failure.offset)
        position = Position(line, column, lines.lines[line])
        if isinstance(failure, LimitError):
            finding = grammar.LIMIT.at((), f"the document is past {failure.problem}", position=position)
        else:
            help = grammar.syntax_help(position.source) or grammar.syntax_help(text)
            finding = SYNTAX.at((), f"invalid YAML: {failure.problem}", help, position=position, damage=Damage.SYNTAX)
        return Document(text, first_line, findings=[finding])
