"""Helps with wording, and makes users' text safe to print, as no other module does."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import accumulate, islice

_LONGEST_QUOTE = 80
_MOST_CANDIDATES = 300
# Controls, line separators, direction overrides, surrogates, and GitHub's old mid-line command syntax.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]|(?<=##)\\[")
_RAW_BYTE = re.compile("[\udc80-\udcff]")
_SEPARATORS = re.compile(r"[-_ ]")
_LONG_WORD = 8
_LINE_END = re.compile(r"\r\n?")


def printable(text: str) -> str:
    """Makes one line that cannot forge a log line, a terminal escape, a workflow command or invalid XML."""
    return _UNSAFE.sub(lambda match: "\\x5b" if match[0] == "[" else ascii(match[0])[1:-1], with_bytes_escaped(text))


def with_bytes_escaped(text: str) -> str:
    """Shows each byte of a file name that is not UTF-8 as `\\xe9`. Python keeps those as surrogates."""
    return text if text.isascii() else _RAW_BYTE.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:x}", text)


def shorten(text: str, longest: int = _LONGEST_QUOTE) -> str:
    return text if len(text) <= longest else text[: longest - 3] + "..."


def shorten_path(path: str) -> str:
    """Shortens a path or a URL in the middle, since its end tells most."""
    half = _LONGEST_QUOTE // 2
    return path if len(path) <= _LONGEST_QUOTE else f"{path[: half - 3]}...{path[-half:]}"


def quote(value: object) -> str:
    return f"`{shorten(str(value))}`"


def listing(values: Collection[object], most: int = 6) -> str:
    shown = ", ".join(map(quote, islice(values, most)))
    return shown if len(values) <= most else f"{shown} and {len(values) - most} more"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def closest(word: str, candidates: Iterable[str], cutoff: float = 0.7) -> str | None:
    """Finds the nearest candidate. Its cost is bounded whatever the words are, which difflib's is not."""
    from rapidfuzz import fuzz, process  # slow to import, and a clean file never needs it

    folded = {
        candidate[:_LONGEST_QUOTE].lower(): candidate
        for candidate in islice(candidates, _MOST_CANDIDATES)
        if candidate != word
    }
    best = process.extractOne(word[:_LONGEST_QUOTE].lower(), list(folded), scorer=fuzz.ratio, score_cutoff=100 * cutoff)
    return folded[best[0]] if best else None


def near_miss(word: str, candidates: Iterable[str]) -> str | None:
    """Finds the candidate that a word is a typo of. Any other unknown word may be that of another release."""
    from rapidfuzz.distance import OSA

    folded = _SEPARATORS.sub("", word[:_LONGEST_QUOTE].lower())
    for candidate in filter(None, candidates):
        known = _SEPARATORS.sub("", candidate.lower())
        # A third letter only after a long common start, so that `VgpuDeviceConfig` is no typo of `VfioDeviceConfig`.
        is_long = len(known) >= _LONG_WORD
        if OSA.distance(folded, known) <= 1 + is_long + (is_long and folded.startswith(known[:_LONG_WORD])):
            return candidate
    return None


def did_you_mean(word: str, candidates: Collection[str], label: str = "known") -> str | None:
    """Suggests the nearest candidate, or else lists the choices."""
    if match := closest(word, candidates):
        return f"did you mean {quote(match)}?"
    return f"{label}: {listing(candidates, 8)}" if candidates else None


def suggest(word: str, candidates: Collection[str], label: str = "known") -> Callable[[], str | None]:
    """Wraps `did_you_mean` as a finding's help, so that it runs only if the finding is shown."""
    return partial(did_you_mean, word, candidates, label)


def with_newlines(text: str) -> str:
    return _LINE_END.sub("\n", text) if "\r" in text else text


class Lines:
    """Turns offsets into lines as an editor counts them; libyaml also breaks lines at U+2028 and U+0085."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines[:-1])]

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._starts, offset) - 1
        return line, offset - self._starts[line]
