"""Shows fixes and mutations as unified diffs."""

import difflib
import os
import re
from collections.abc import Iterator

from webhook.fix import rewrite
from webhook.sources.reading import File
from webhook.text import printable
from webhook.yamlkit import writing


def of_fixes(file: File) -> Iterator[str]:
    """Yields the lines of a diff that `git apply` and `patch -p1` take."""
    if not file.edits:
        return
    before, after = (re.findall(r".*\n|.+", data.decode()) for data in (file.source.data, rewrite.fixed(file)))
    name = os.path.normpath(file.source.name).lstrip(os.sep)
    for line in difflib.unified_diff(before, after, _for_git(f"a/{name}"), _for_git(f"b/{name}")):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def of_mutations(file: File) -> Iterator[str]:
    """Yields the lines of a diff for each document that admission would change."""
    for document in file.documents:
        if document.patches:
            before = writing.dump(document.value).splitlines(keepends=True)
            after = writing.dump(rewrite.mutated(document)).splitlines(keepends=True)
            name = printable(f"{file.source.name}:{document.first_line + 1}")
            yield from difflib.unified_diff(before, after, name, f"{name} (mutated)")


def _for_git(name: str) -> str:
    """Quotes a name that is not safe to print, with the octal escapes that git and patch read."""
    if printable(name) == name:
        return name
    escaped = re.sub(rb"[^\w./-]", lambda match: b"\\%03o" % ord(match[0]), os.fsencode(name))
    return f'"{escaped.decode()}"'
