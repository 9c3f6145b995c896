"""Finds the lines that name a hardware resource in any text, so that no such file is passed over in silence."""

import os
import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from webhook.api.names import Families
from webhook.api.registry import without_longer
from webhook.sources.tree import FileTree, OtherFile, Skip
from webhook.text import with_newlines

NOT_JUDGED = "it names a hardware resource where that is not judged"
NO_YAML = "it names a hardware resource, but is no YAML or JSON"
HIDDEN = "it names a hardware resource, but hidden files are judged only if they are named"
DOCUMENTATION = "documentation that names a hardware resource"

_PROSE = (".md", ".mdx", ".markdown", ".rst", ".adoc")
_COMMENT_OR_URL = re.compile(r"^\s*(?:#|//).*|://\S+")
_VENDORED = f"{os.sep}vendor{os.sep}"
_FIRST_BYTES, _MOST_BYTES = 2**13, 2**22
_LINES_SHOWN = 5


def lines_in(text: str, resources: Families) -> list[int]:
    """Counts from 0. It sees through the escapes of `--set`, of a JSONPath and of a JSON patch."""
    if "\\" in text:
        text = text.replace("\\n", " ").replace("\\", "")
    text = (text.replace("~1", "/") if "~" in text else text).lower()
    found, line, counted = [], 0, 0
    for start, end in sorted({span for word in _words(resources) for span in _spans_of_lines(word, text)}):
        if resources.written.search(_COMMENT_OR_URL.sub("", text[start:end])):
            line, counted = line + text.count("\n", counted, start), start
            found.append(line)
    return found


def _spans_of_lines(word: str, text: str) -> Iterator[tuple[int, int]]:
    end = 0
    while (at := text.find(word, end)) >= 0:
        end = newline if (newline := text.find("\n", at)) >= 0 else len(text)
        yield text.rfind("\n", 0, at) + 1, end


@lru_cache(maxsize=4)
def _words(resources: Families) -> list[str]:
    """Lists a few words of which each name has one: to look for these is many times as fast as the pattern."""
    return without_longer({"".join(word.partition("/")[:2]) for word in resources.words})


def skip(file: str, why: str, lines: Collection[int]) -> Skip:
    shown = ", ".join(str(line + 1) for line in sorted(lines)[:_LINES_SHOWN])
    more = f" and {len(lines) - _LINES_SHOWN} more" if len(lines) > _LINES_SHOWN else ""
    return Skip(file, f"{why}, on line{'s' * (len(lines) > 1)} {shown}{more}")


def in_other_files(tree: FileTree, resources: Families, judged: Collection[str] = ()) -> Iterator[Skip]:
    for other in tree.others:
        is_vendored = other.name.endswith(".go") and _VENDORED in other.path  # often most of a repository's bytes
        if is_vendored or other.path in judged or not (tree.focus is None or other.path in tree.focus):
            continue
        if (lines := lines_in(_text_of(other), resources)) and not other.is_left_out():
            why = HIDDEN if other.is_hidden else DOCUMENTATION if other.name.lower().endswith(_PROSE) else NO_YAML
            yield skip(os.path.normpath(other.name), why, lines)


def _text_of(other: OtherFile) -> str:
    """Returns nothing of a binary file. The names are ASCII, so the fastest decoding will do."""
    try:
        with open(other.path, "rb", buffering=0) as stream:
            data = stream.read(_FIRST_BYTES)
            if b"\0" in data:
                return ""
            if len(data) == _FIRST_BYTES:
                data += stream.read(min(os.fstat(stream.fileno()).st_size, _MOST_BYTES - _FIRST_BYTES))
    except OSError:
        return ""
    return with_newlines(data.decode("ascii", "ignore"))
