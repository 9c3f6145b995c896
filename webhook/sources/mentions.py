"""Finds the lines that name a hardware resource in any text, so that no such file is passed over in silence."""

import os
import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from webhook.api.names import Families
from webhook.api.registry import without_longer
from webhook.sources.folders import INSTALLED, is_manifest
from webhook.sources.tree import FileTree, OtherFile, Skip
from webhook.text import with_newlines

NOT_JUDGED = "it names a hardware resource where that is not judged"
NO_YAML = "it names a hardware resource, but is no YAML or JSON"
HIDDEN = "it names a hardware resource, but hidden files are judged only if they are named"
DOCUMENTATION = "documentation that names a hardware resource"
TOO_LONG = "only its first 4 MiB were searched for hardware resources"

_PROSE = (".md", ".mdx", ".markdown", ".rst", ".adoc")
_COMMENT_OR_URL = re.compile(r"^\s*(?:#|//).*|://\S+")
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
    vendored = set()
    for other in tree.others:
        if other.path in judged or not (tree.focus is None or other.path in tree.focus):
            continue
        if folder := _vendor_folder_of(other):  # often most of a repository's bytes
            if folder not in vendored and not other.is_left_out():
                vendored.add(folder)
                yield Skip(folder, INSTALLED)
            continue
        text, is_cut = _text_of(other)
        if ((lines := lines_in(text, resources)) or is_cut) and not other.is_left_out():
            name = os.path.normpath(other.name)
            yield skip(name, _why_unjudged(other), lines) if lines else Skip(name, TOO_LONG)


def _vendor_folder_of(other: OtherFile) -> str:
    if not other.name.endswith(".go"):
        return ""
    parts = os.path.normpath(other.name).split(os.sep)
    return os.sep.join(parts[: parts.index("vendor") + 1]) if "vendor" in parts else ""


def _why_unjudged(other: OtherFile) -> str:
    if other.is_hidden and is_manifest(os.path.basename(other.name)):
        return HIDDEN
    return DOCUMENTATION if other.name.lower().endswith(_PROSE) else NO_YAML


def _text_of(other: OtherFile) -> tuple[str, bool]:
    """Returns nothing of a binary file, and says whether a text goes on. Names are ASCII, so that decoding will do."""
    try:
        with open(other.path, "rb", buffering=0) as stream:
            data, size = stream.read(_FIRST_BYTES), 0
            if b"\0" in data:
                return "", False
            if len(data) == _FIRST_BYTES:
                size = os.fstat(stream.fileno()).st_size
                data += stream.read(min(size, _MOST_BYTES - _FIRST_BYTES))
    except OSError:
        return "", False
    return with_newlines(data.decode("ascii", "ignore")), size > _MOST_BYTES
