"""Holds what the grammars of MIG, sharing and pool configs share: reading mappings, and YAML's own faults."""

import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from webhook.api.findings import Finding, Help, Rule, Severity, error, warning
from webhook.text import Lines, closest, quote, suggest
from webhook.yamlkit import yamltree
from webhook.yamlkit.faults import Damage, Position
from webhook.yamlkit.yamltree import LimitError, YamlError, YamlMapping, YamlNode, YamlScalar

Model = TypeVar("Model")

LIMIT = error(
    id="input-limit",
    summary="An input is past one of hwadmit's limits",
    why="Size, nesting, alias expansion and CPU numbers are bounded, so that no input can exhaust the server or a CI "
    "job. At admission so are the CPU time and the memory of one review.",
    fix="split or simplify the input",
)
DUPLICATE_KEY = warning(
    id="config-duplicate-key",
    summary="A key is repeated in a config or in Helm values",
    why="The last value wins, silently. Counts are not added up, and the earlier value is not even validated. "
    "In the values of a chart that hwadmit does not know, it is reported only if it drops a hardware resource.",
    fix="remove or rename one of the two",
)
IGNORED_TEXT = warning(
    id="config-ignored-text",
    summary="Part of a config is never read",
    why="Upstream reads only the first YAML document, even an empty one. It also stops, without a word, at a line "
    "that is indented less than the first line.",
    fix="make it one document, with all top-level keys in the same column",
)
COMMON_RULES = (LIMIT, DUPLICATE_KEY, IGNORED_TEXT)

_FIRST_KEY = re.compile(r"""(?:[ \t]*(?:#.*|%.*|---(?:[ \t]+#.*)?)?\s*\n)*+[\s{]*["']?([\w-]+)["']?[ \t]*:""")
_BLOCK_SCALAR = re.compile(r": +[|>][-+0-9]* *$", re.MULTILINE)
_VERSION_ONE = re.compile(r"""^version: *["']?v1\b""", re.MULTILINE)
_FALSE_DASH = re.compile(r"(?m)^( *)[\u2010-\u2015\u2022\u2212](?= )")  # as a word processor writes `- `
_ESCAPED_SLASH = re.compile(r'"(?:[^"\\]|\\[^/])*+\\/')
# What comes along with text that was pasted, merged or not yet rendered.
_CAUSES = (
    (r"\{\{|\{%", "this looks like a template; check what it renders, as in `helm template | hwadmit check -`"),
    (r"^ *(?:- *)?\t", "YAML allows no tab as indentation; use spaces"),
    ("\xa0", "there is a no-break space (U+00A0), which YAML reads as text; use plain spaces"),
    (r"^(?:<{7}|={7}|>{7})", "remove the merge conflict markers"),
    (r"^ *```", "remove the Markdown fence"),
    (r"^ *//", "neither YAML nor JSON has `//` comments"),
    (_FALSE_DASH.pattern, "a list item starts with a plain hyphen, `-`, not with a typographic dash or a bullet"),
    (r"^version: v1 [\w-]+:", "its lines are folded together; in the manifest, start the block with `|`, not `>`"),
    ("[\u201c\u201d]", "there are curly quotes, which YAML reads as text; use straight ones"),
)


def first_key(text: str) -> str | None:
    """Returns the key that a text opens with, found without parsing, so that broken configs are recognised too."""
    match = _FIRST_KEY.match(text.removeprefix("\ufeff"))
    return match[1] if match else None


def is_inside_block(text: str, offset: int) -> bool:
    """Returns whether Helm values that open like a config merely embed one."""
    return bool(_BLOCK_SCALAR.search(text, 0, offset)) and not _VERSION_ONE.search(text)


def syntax_help(text: str) -> str | None:
    return next((help for cause, help in _CAUSES if re.search(cause, text, re.MULTILINE)), None)


class ConfigField(NamedTuple):
    key: YamlScalar
    value: YamlNode


@dataclass(frozen=True)
class Grammar(Generic[Model]):
    """Describes how one program reads its config, and the rules for what it cannot read."""

    read: Callable[["Reader", YamlNode | None], Model]
    syntax: Rule
    indent: Rule
    wrong_type: Rule
    unknown_key: Rule
    missing_key: Rule
    literal_keys: bool = False


class Reader:
    """Collects a grammar's findings while it walks one text."""

    def __init__(self, grammar: Grammar[Model], text: str) -> None:
        self.grammar = grammar
        self.text = text
        self.findings: list[Finding] = []
        self.errors = 0
        self._reported: set[tuple[str, int, str]] = set()

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.text)

    def report(
        self,
        rule: Rule,
        start: int,
        message: str,
        help: Help = None,
        damage: Damage | None = None,
        severity: Severity | None = None,
    ) -> None:
        self.errors += (severity or rule.severity) is Severity.ERROR
        if (mistake := (rule.id, start, message)) in self._reported:  # reached again through an alias
            return
        self._reported.add(mistake)
        line, column = self.lines.position(start)
        position = Position(line, column, self.lines.lines[line])
        self.findings.append(rule.at((), message, help, severity, position, damage))

    def wrong_type(self, node: YamlNode, what: str, expected: str, help: Help = None) -> None:
        folded = isinstance(node, YamlScalar) and not node.style and not self.text.startswith(node.text, node.start)
        structural = not isinstance(node, YamlScalar) or node.value is None or folded
        self._mismatch(node, what, expected, help, Damage.MISPLACED if structural else None)

    def misshapen(self, node: YamlNode, what: str, expected: str, help: Help = None) -> None:
        """Reports that a list or mapping was expected."""
        self._mismatch(node, what, expected, help, Damage.MISPLACED)

    def _mismatch(self, node: YamlNode, what: str, expected: str, help: Help, damage: Damage | None) -> None:
        message = f"{what} must be {expected}, but is {yamltree.describe(node)}"
        self.report(self.grammar.wrong_type, node.start, message, help, damage)

    def missing(self, start: int, message: str, help: Help = None) -> None:
        self.report(self.grammar.missing_key, start, message, help, Damage.INCOMPLETE)

    def mapping(
        self, node: YamlNode, what: str, repeats: str | None = None, fold: bool = False
    ) -> dict[str, ConfigField] | None:
        """Returns the fields that take effect. With `repeats`, repeated keys are one mistake, and that is its help."""
        if not isinstance(node, YamlMapping):
            self.misshapen(node, what, "a mapping")
            return None
        fields: dict[str, ConfigField] = {}
        written: set[str] = set()
        quiet = False
        for key, value, merged in node.pairs():
            if key.value is None and not self.grammar.literal_keys:
                raise YamlError("a key cannot be empty or null", key.start)
            name = key.text if self.grammar.literal_keys else yamltree.key_of(key)
            name = name.lower() if fold else name
            if name in written and merged:
                message = f"{quote(name)} in {what} is replaced by the `<<` after it"
                self.report(DUPLICATE_KEY, fields[name].key.start, message, "put `<<` first")
            elif name in written and not quiet:
                message = f"{quote(key.text)} is repeated in {what}, and only the last one counts"
                self.report(DUPLICATE_KEY, key.start, message, repeats, Damage.INCOMPLETE)
                quiet = repeats is not None
            if not merged:
                written.add(name)
            fields[name] = ConfigField(key, value)
        return fields

    def known_keys(
        self,
        fields: dict[str, ConfigField],
        what: str,
        known: Collection[str],
        required: Collection[str] = (),
        start: int = 0,
        hint: Callable[[str], str | None] = lambda _: None,
    ) -> None:
        """Reports unknown and missing keys. A misspelt key is one mistake, not also a missing one."""
        absent = [name for name in required if name not in fields]
        for name, field in fields.items():
            if name in known:
                continue
            meant = closest(name, absent) if absent else None
            if meant:
                absent.remove(meant)
            message = f"unknown key {quote(field.key.text)} in {what}"
            if meant:
                message += f", which leaves it without `{meant}`"
            elif self.grammar.unknown_key.severity is Severity.WARNING:
                message += " is silently ignored"
            help = syntax_help(field.key.text) or hint(name) or suggest(field.key.text, known, "known keys")
            severity = Severity.ERROR if meant else None
            self.report(self.grammar.unknown_key, field.key.start, message, help, Damage.MISPLACED, severity)
        for name in absent:
            self.missing(start, f"{what} has no `{name}`", f"add `{name}`")


@dataclass(slots=True)
class Reading(Generic[Model]):
    """Holds a text as upstream would read it. There is no model when it is not YAML at all."""

    model: Model | None
    findings: list[Finding]
    meaning: Callable[[], object]


def read(grammar: Grammar[Model], text: str, excerpt: bool = False) -> Reading[Model]:
    reading = _read(grammar, text, excerpt)
    if text.isascii() or not any(finding.damage for finding in reading.findings):
        return reading
    dashes = [match.end() - 1 for match in _FALSE_DASH.finditer(text)]
    if not dashes:
        return reading
    # The parser trips on some later line, so name the dashes, and read on as if they were hyphens.
    reader = Reader(grammar, text)
    for start in dashes:
        message = f"this {unicodedata.name(text[start]).lower()} (U+{ord(text[start]):04X}) does not start a list item"
        reader.report(grammar.syntax, start, message, "type a plain hyphen, `-`")
    fixed = _read(grammar, _FALSE_DASH.sub(r"\1-", text), excerpt)
    fixed.findings[:0] = reader.findings
    return fixed


def _read(grammar: Grammar[Model], text: str, excerpt: bool) -> Reading[Model]:
    reader = Reader(grammar, text)
    try:
        tree = yamltree.compose(text, excerpt)
        if "\\/" in text:
            _report_escaped_slashes(reader, tree.root)
        model = grammar.read(reader, None if yamltree.is_null(tree.root) else tree.root)
    except LimitError as failure:
        reader.report(LIMIT, failure.offset, f"the config is past {failure.problem}")
        return Reading(None, reader.findings[-1:], lambda: None)
    except YamlError as failure:
        help = syntax_help(reader.lines.lines[reader.lines.position(failure.offset)[0]])
        reader.report(grammar.syntax, failure.offset, f"invalid YAML: {failure.problem}", help, Damage.SYNTAX)
        return Reading(None, reader.findings[-1:], lambda: None)
    if tree.dropped is not None:
        message = "this line is indented less than the first, so it and all that follows is silently dropped"
        reader.report(IGNORED_TEXT, tree.dropped, message, damage=Damage.SYNTAX)
    if tree.later_document is not None:
        reader.report(IGNORED_TEXT, tree.later_document, "only the first YAML document is read, so this one is not")
    return Reading(model, reader.findings, lambda: _meaning(tree.root))


def _report_escaped_slashes(reader: Reader, node: YamlNode | None) -> None:
    """Reports an escaped slash: libyaml knows this escape of JSON's, but go-yaml v2 does not."""
    if not isinstance(node, YamlScalar):
        for item in node.items if node else ():
            _report_escaped_slashes(reader, item)
    elif node.style == '"' and (match := _ESCAPED_SLASH.match(reader.text, reader.text.find('"', node.start))):
        reader.report(
            reader.grammar.syntax, match.end() - 2, "invalid YAML: `\\/` is no escape here", "write `/` alone"
        )


def _meaning(node: YamlNode | None) -> object:
    if node is None or isinstance(node, YamlScalar):
        return node and node.text
    return isinstance(node, YamlMapping), tuple(map(_meaning, node.items))
