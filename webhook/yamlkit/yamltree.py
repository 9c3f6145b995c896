"""Reads YAML as a tree with positions, built from libyaml's events.

PyYAML's own composer would not do: it has no limits, and differs from go-yaml on merges, tags and repeated anchors.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import yaml
from yaml._yaml import CParser

from webhook import limits
from webhook.yamlkit import scalars

_TYPED_TAGS = frozenset(f"tag:yaml.org,2002:{name}" for name in ("int", "bool", "float", "null"))
_SURROGATE_PAIR = re.compile(r"\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})", re.IGNORECASE)
_DOCUMENT_END = re.compile(r"^(?:---|\.\.\.)(?=\s|$)", re.MULTILINE)
_CONTENT = re.compile(r"^(?!---[ \t]*(?:#|$)|\.\.\.)[ \t]*[^\s#]", re.MULTILINE)
_MOST_EXPANSION = 4  # of a List by its aliases
# For these, where the construct began is the mistake; the parser only trips later.
_UNFINISHED = ("while scanning a simple key", "while scanning a quoted scalar", "while parsing a flow")


class YamlError(Exception):
    def __init__(self, problem: str, offset: int) -> None:
        super().__init__(problem)
        self.problem = problem
        self.offset = offset


class LimitError(YamlError):
    """The text is past one of our limits, whether or not it is valid."""


@dataclass(slots=True, eq=False)
class YamlScalar:
    text: str
    start: int
    style: str | None
    tag: str | None

    @property
    def value(self) -> scalars.Value:
        typed = self.tag in _TYPED_TAGS if self.tag else not self.style
        return scalars.resolve(self.text) if typed else self.text


@dataclass(slots=True, eq=False)
class YamlSequence:
    items: list["YamlNode"]
    start: int


@dataclass(slots=True, eq=False)
class YamlMapping:
    items: list["YamlNode"]  # keys and values in turn
    start: int

    def pairs(self) -> Iterator[tuple[YamlScalar, "YamlNode", bool]]:
        """Gives each key, value and whether it came through `<<`, in go-yaml's order: the last of a name wins."""
        items = iter(self.items)
        for key in items:
            value = next(items)
            if not isinstance(key, YamlScalar):
                raise YamlError("a key must be text, not a list or a mapping", key.start)
            if key.text != "<<" or key.style:
                yield key, value, False
                continue
            for source in reversed(value.items) if isinstance(value, YamlSequence) else [value]:
                if not isinstance(source, YamlMapping):
                    raise YamlError("`<<` can only merge mappings", key.start)
                yield from ((name, merged, True) for name, merged, _ in source.pairs())


YamlNode = YamlScalar | YamlSequence | YamlMapping


@dataclass(slots=True)
class Tree:
    root: YamlNode | None
    growth: int = 0  # characters that aliases add
    dropped: int | None = None  # where text follows the root without being a new document; go-yaml never looks at it
    later_document: int | None = None


ItemTaker = Callable[[YamlNode], None]


def compose(text: str, excerpt: bool = False, take_item: ItemTaker | None = None) -> Tree:
    """Reads the first document of `text`. In an excerpt anchors may be missing, and the limits are tight.

    `take_item` gets each object of a `List`'s `items` in the tree's place, and the limits then grow with the text.
    """
    parser = CParser(_join_surrogates(text))
    try:
        if not take_item and len(text) > limits.MAX_NODES and sum(map(text.count, ",:-[")) > limits.MAX_NODES // 2:
            with suppress(yaml.YAMLError):  # it may lie in a later document
                _count_nodes(CParser(_join_surrogates(text)))
        tree, end = _first_document(parser, excerpt, take_item, _MOST_EXPANSION * len(text) if take_item else 0)
    except yaml.YAMLError as failure:
        raise _translate(failure, text) from None
    if end is None or end >= len(text):
        return tree
    if not _DOCUMENT_END.match(text, end):
        tree.dropped = end
    elif content := _CONTENT.search(text, end):
        tree.later_document = content.end() - 1
    return tree


def is_well_formed(text: str) -> bool:
    """Returns whether a text parses.

    It runs at libyaml's own speed, as no Python object is made. Aliases and our limits are not looked at.
    """
    try:
        CParser(_join_surrogates(text)).raw_parse()
    except yaml.YAMLError:
        return False
    return True


def _count_nodes(parser: Any) -> None:
    """Counts the nodes of a document that may be past the limit.

    Counting is several times as fast as building.
    """
    seen: Counter[type] = Counter()
    events = iter(parser.get_event, None)
    while True:
        seen.update(map(type, islice(events, 5000)))
        opened = seen[yaml.MappingStartEvent] + seen[yaml.SequenceStartEvent]
        depth = opened - seen[yaml.MappingEndEvent] - seen[yaml.SequenceEndEvent]
        if seen[yaml.DocumentEndEvent] or seen[yaml.StreamEndEvent] or depth > limits.MAX_DEPTH:
            return
        if opened + seen[yaml.ScalarEvent] + seen[yaml.AliasEvent] > limits.MAX_NODES:
            raise LimitError(limits.NODE_LIMIT, 0)


def _first_document(parser: Any, excerpt: bool, take_item: ItemTaker | None, slack: int) -> tuple[Tree, int | None]:
    most_nodes = limits.MAX_NODES // 200 if excerpt else limits.MAX_NODES + slack
    top: list[YamlNode] = []
    items = top
    open_nodes: list[tuple[list[YamlNode], str | None, int, int, int]] = []
    anchors: dict[str, tuple[YamlNode, int, int, int]] = {}  # node, expanded nodes, height, expanded characters
    count = growth = deepest = 0
    next_event = parser.get_event
    while True:
        event = next_event()
        kind = type(event)
        if kind is yaml.ScalarEvent:
            node: YamlNode = YamlScalar(event.value, event.start_mark.index, event.style, event.tag)
            items.append(node)
            count += 1
            if event.anchor:
                anchors[event.anchor] = node, 1, 0, len(event.value)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            node = (YamlMapping if kind is yaml.MappingStartEvent else YamlSequence)([], event.start_mark.index)
            items.append(node)
            open_nodes.append((items, event.anchor, count, growth, deepest))
            items = node.items
            count += 1
            deepest = len(open_nodes)
            if deepest > limits.MAX_DEPTH:
                raise LimitError(limits.DEPTH_LIMIT, node.start)
            if event.anchor:
                anchors.pop(event.anchor, None)
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            items, anchor, count_before, growth_before, deepest_before = open_nodes.pop()
            if anchor:
                length = event.end_mark.index - items[-1].start + growth - growth_before
                anchors[anchor] = items[-1], count - count_before, deepest - len(open_nodes), length
            if deepest_before > deepest:
                deepest = deepest_before
            if take_item and len(open_nodes) == 2 and _is_in_items(top[0]):
                take_item(items.pop())
        elif kind is yaml.AliasEvent:
            start = event.start_mark.index
            if event.anchor not in anchors and not excerpt:
                raise YamlError(f"the alias `*{event.anchor}` has no finished anchor before it", start)
            node, size, height, length = anchors.get(event.anchor) or (YamlMapping([], start), 1, 0, 0)
            items.append(node)
            count += size
            growth += length
            deepest = max(deepest, len(open_nodes) + height)
            if deepest > limits.MAX_DEPTH:
                raise LimitError(limits.DEPTH_LIMIT, start)
            if count <= most_nodes and growth > limits.MAX_BYTES + slack:
                raise LimitError(f"{limits.SIZE_LIMIT} once its aliases are expanded", start)
        elif kind is yaml.DocumentStartEvent and event.version not in (None, (1, 1)):
            raise YamlError("only `%YAML 1.1` is understood", event.start_mark.index)
        elif kind is yaml.DocumentEndEvent:
            return Tree(top[0], growth), event.start_mark.index
        elif kind is yaml.StreamEndEvent:
            return Tree(None), None
        if count > most_nodes:
            raise LimitError(limits.NODE_LIMIT, event.start_mark.index)


def _is_in_items(root: YamlNode) -> bool:
    """Says whether the root's last key, whose value is being read, is `items`."""
    if not isinstance(root, YamlMapping) or len(root.items) % 2:
        return False
    return scalar(root.items[-2]) == "items" and isinstance(root.items[-1], YamlSequence)


def _join_surrogates(text: str) -> str:
    """Joins the escapes of a surrogate pair.

    JSON writes an emoji as two escapes, which libyaml refuses. An escaped line break keeps the offsets.
    """
    if "\\u" not in text or not text.lstrip().startswith(("{", "[")):
        return text

    def joined(match: re.Match[str]) -> str:
        return f"\\\n\\U{ord(bytes.fromhex(match[1] + match[2]).decode('utf-16-be')):08x}"

    return _SURROGATE_PAIR.sub(joined, text)


def _translate(failure: yaml.YAMLError, text: str) -> YamlError:
    if isinstance(failure, yaml.MarkedYAMLError):
        if "nesting depth" in (failure.problem or ""):  # libyaml reads ahead, and meets its own limit first
            return LimitError(limits.DEPTH_LIMIT, failure.problem_mark.index if failure.problem_mark else 0)
        unfinished = (failure.context or "").startswith(_UNFINISHED)
        mark = failure.context_mark if unfinished else failure.problem_mark
        offset = min(mark.index if mark else 0, len(text.rstrip()))  # the end of the text is on no line
        return YamlError(" ".join(filter(None, [failure.problem, failure.context])), offset)
    position = getattr(failure, "position", 0)
    return YamlError("control characters are not allowed", len(text.encode()[:position].decode(errors="ignore")))


def plain(node: YamlNode | None, yaml_1_2: bool = False) -> Any:
    """Returns the JSON value that kubectl would send. kustomize reads YAML 1.2, in which `on` and `no` are text."""
    if isinstance(node, YamlScalar):
        value = node.value
        return node.text if yaml_1_2 and type(value) is bool and node.text.lower() not in ("true", "false") else value
    if isinstance(node, YamlMapping):
        return {key_of(key): plain(value, yaml_1_2) for key, value, _ in node.pairs()}
    return None if node is None else [plain(item, yaml_1_2) for item in node.items]


def key_of(key: YamlScalar) -> str:
    value = key.value
    return value if isinstance(value, str) else scalars.key_text(value)


def scalar(node: YamlNode) -> object:
    """Returns a scalar's value, or the node itself, which equals no value."""
    return node.value if isinstance(node, YamlScalar) else node


def is_null(node: YamlNode | None) -> bool:
    return node is None or (isinstance(node, YamlScalar) and node.value is None)


def describe(node: YamlNode | None) -> str:
    if not isinstance(node, YamlScalar):
        return "empty" if node is None else "a mapping" if isinstance(node, YamlMapping) else "a list"
    value = node.value
    if value is None:
        return "empty"
    kind = "the text" if isinstance(value, str) else "the boolean" if isinstance(value, bool) else "the number"
    return f"{kind} `{node.text[:60]}`"
