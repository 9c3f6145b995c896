"""Says which named config, entry and profile name an editor's cursor is at."""

import re
from typing import NamedTuple

from webhook.api.assistance import Cursor
from webhook.api.configs import ConfigMap
from webhook.hardware.nvidia.mig.entries import Entry
from webhook.hardware.nvidia.mig.grammar import GRAMMAR, NamedConfig
from webhook.yamlkit.indent import outline
from webhook.yamlkit.indent.outline import Row

_CONFIGS = re.compile(r""" *["']?mig-configs["']? *: *(?:#.*)?""")
_OPENS_LAYOUT = re.compile(r"""["']?mig-devices["']? *: *(\{)? *(?:#.*)?""")
_IN_BRACES = re.compile(r"""([^#]*\bmig-devices["']? *: *\{)(?:[^}#]*,)? *""")
_WORD = re.compile(r"""["']?[\w.+-]*["']?""")
_PAIR = re.compile(r"""["']?[\w.+-]+["']? *: *\d+""")
_LONGEST_LINE = 2000
STAND_IN = "1g.999gb"  # for the name being typed, so that its entry can be read


class CursorPlace(NamedTuple):
    text: str  # the whole MIG config
    name: str
    named: NamedConfig
    entry: Entry | None  # None on the config's name, or if the entry cannot be read


def word_at(cursor: Cursor) -> tuple[int, int]:
    """Returns the word's first column and the one after its last, quotes included.

    Between words, both are the cursor's.
    """
    words = _WORD.finditer(cursor.lines[cursor.line], 0, _LONGEST_LINE)
    return next((word.span() for word in words if word.start() <= cursor.column <= word.end()), (cursor.column,) * 2)


def with_stand_in(cursor: Cursor) -> list[str] | None:
    """Returns the lines with a whole profile in place of the name being typed. None where no profile belongs."""
    lines, (start, end) = list(cursor.lines), word_at(cursor)
    line, pair = lines[cursor.line], f'"{STAND_IN}": 1'
    if len(line) >= _LONGEST_LINE:
        return None
    if opening := _IN_BRACES.fullmatch(line[:start]):
        others = (pair[0] for pair in _PAIR.finditer(line, opening.end(1)) if pair.start() != start)
        lines[cursor.line] = opening[1] + ", ".join([*others, pair]) + "}"
        return lines
    lines[cursor.line] = " " * start + pair
    opening = _OPENS_LAYOUT.fullmatch(_key_above(lines, cursor.line))
    if not opening or line[:start].strip() or line[end:].strip()[:1] not in ("", ":", ",", "#"):
        return None
    lines[cursor.line] += "," if opening[1] else ""
    return lines


def _parents(lines: list[str], number: int) -> list[int]:
    """Lists the lines that hold this one, the nearest first."""
    level = Row.of(lines[number]).level
    return [ancestor for ancestor in outline.lineage(lines, number) if Row.of(lines[ancestor]).level < level]


def _key_above(lines: list[str], number: int) -> str:
    """Returns the line of the key whose value holds this one, from that key on.

    Empty for the fields of a list's item.
    """
    for parent in _parents(lines, number)[:1]:
        if (start := Row.of(lines[parent]).inner) < outline.indent_of(lines[number]):
            return lines[parent][start:]
    return ""


def _block(lines: list[str], first: int) -> list[str]:
    """Returns a line and all that it holds, moved to the left margin."""
    margin = outline.indent_of(lines[first])
    return [line[min(outline.indent_of(line), margin) :] for line in lines[first : outline.block_end(lines, first)]]


def place(lines: list[str], number: int) -> CursorPlace | None:
    chain = [number, *_parents(lines, number)]
    depth = next((index for index, ancestor in enumerate(chain) if _CONFIGS.fullmatch(lines[ancestor])), 0)
    if not depth:
        return None
    text = "".join(f"{line}\n" for line in ("version: v1", *_block(lines, chain[depth])))
    config = ConfigMap.bare(text).read("", GRAMMAR)

    def line_of(start: int) -> int:
        return chain[depth] + config.position_at(start).line - 1

    for name, named in (config.model or {}).items():
        if line_of(named.start) == chain[depth - 1]:
            own = (entry for entry in named.entries if depth > 1 and 0 <= line_of(entry.start) - chain[depth - 2] <= 1)
            entry = next(own, None)
            return CursorPlace(text, name, named, entry)
    return None
