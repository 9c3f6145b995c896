"""Leads from a field path, and a position in the text embedded there, to a position in the user's document."""

import re

from webhook.fields import FieldPath
from webhook.text import Lines, with_newlines
from webhook.yamlkit import yamltree
from webhook.yamlkit.faults import Position
from webhook.yamlkit.yamltree import YamlMapping, YamlNode, YamlScalar, YamlSequence

_BLOCK_HEADER = re.compile(r"[|>]")
# Group 1 is what stands for one visible character of the value. White space is left out, since YAML folds it.
_VISIBLE = {
    '"': re.compile(
        r"\\[\snrtvfN_LP]|\\(?:x|u00)(?:0[9a-dA-D]|20|[aA]0)"
        r"|(\\u[dD][89abAB]\w\w\\u\w{4}|\\u\w{4}|\\x\w\w|\\U\w{8}|\\.|\S)"
    ),
    "'": re.compile(r"(''|\S)"),
}
_ANY_VISIBLE = re.compile(r"(\S)")


class Locator:
    def __init__(self, text: str, root: YamlNode | None, fold_case: bool = False) -> None:
        self.text = text
        self.lines = Lines(text)
        self._root = root
        self._fold = str.lower if fold_case else str
        self._fields: dict[YamlMapping, dict[str, tuple[YamlScalar, YamlNode]]] = {}
        self._aligned: dict[YamlScalar, tuple[list[int], list[int]]] = {}

    def position(self, path: FieldPath, position: Position | None = None) -> tuple[int, int]:
        """Returns line and column from 0. A path that the document lacks gives its nearest parent."""
        label, node = self._walk(path)
        if position and (block := self.block(path)):
            return block[0] + position.line, block[1] + position.column
        if position and isinstance(node, YamlScalar):
            return self.lines.position(self._align(node, position))
        return self.lines.position(label.start if label else 0)

    def node(self, path: FieldPath) -> YamlNode | None:
        return self._walk(path)[1]

    def block(self, path: FieldPath) -> tuple[int, int] | None:
        """Returns the first line and indentation of the literal block at `path`, whose lines are the file's."""
        node = self.node(path)
        if not isinstance(node, YamlScalar) or node.style != "|":
            return None
        first = self.lines.position(node.start)[0] + 1
        content = node.text.lstrip("\n")
        line = first + len(node.text) - len(content)
        if not content or line >= len(self.lines.lines):
            return None
        return first, _spaces(self.lines.lines[line]) - _spaces(content[: content.find("\n")])

    def _walk(self, path: FieldPath) -> tuple[YamlNode | None, YamlNode | None]:
        label = node = self._root
        for step in path:
            if isinstance(node, YamlSequence) and isinstance(step, int) and step < len(node.items):
                label = node = node.items[step]
            elif isinstance(node, YamlMapping) and step in (fields := self._fields_of(node)):
                label, node = fields[str(step)]
            else:
                return label, None
        return label, node

    def _fields_of(self, node: YamlMapping) -> dict[str, tuple[YamlScalar, YamlNode]]:
        if node not in self._fields:
            self._fields[node] = {self._fold(yamltree.key_of(key)): (key, value) for key, value, _ in node.pairs()}
        return self._fields[node]

    def _align(self, node: YamlScalar, position: Position) -> int:
        """Finds a character of a scalar's value in its source.

        In a quoted or folded scalar, the nth visible character of the value is the nth of its source.
        """
        if node not in self._aligned:
            before_line = [0]
            for line in with_newlines(node.text).split("\n"):
                before_line.append(before_line[-1] + _visible(line))
            matches = _VISIBLE.get(node.style or "", _ANY_VISIBLE).finditer(self.text, self._content_start(node))
            offsets = (match.start() for match in matches if match[1])
            self._aligned[node] = before_line, [at for at, _ in zip(offsets, range(before_line[-1]), strict=False)]
        before_line, found = self._aligned[node]
        nth = before_line[min(position.line, len(before_line) - 1)] + _visible(position.source[: position.column])
        return found[min(nth, len(found) - 1)] if found else node.start

    def _content_start(self, node: YamlScalar) -> int:
        if node.style in ('"', "'"):
            return self.text.find(node.style, node.start) + 1
        return self.text.find("\n", node.start) + 1 if _BLOCK_HEADER.match(node.style or "") else node.start


def _spaces(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _visible(text: str) -> int:
    return sum(map(len, text.split()))
