"""Tells each document of `helm template | hwadmit check -` by the template that Helm names above it."""

import glob
import os
import re
from collections import defaultdict

from webhook.sources.documents import Source
from webhook.sources.tree import STDIN, FileTree

_DOCUMENT = re.compile(rb"(?ms)^---\r?\n# Source: (\S[^\r\n]*)\r?\n(.*?)(?=^---\s|\Z)")


def split(tree: FileTree) -> dict[str, tuple[str, str]]:
    """Gives each template's output a file of its own in the tree. Returns, by that file, the template and its chart."""
    path = next((path for path in tree.piped if tree.given[path].name == STDIN), None)
    if path is None:
        return {}
    outputs: dict[str, list[bytes]] = defaultdict(list)

    def take(match: re.Match[bytes]) -> bytes:
        outputs[match[1].decode(errors="replace").strip()].append(match[2])
        return b"---" + b"\n" * match[0].count(b"\n")  # what is left keeps its line numbers

    rest = _DOCUMENT.sub(take, tree.given[path].data)
    if outputs and not rest.replace(b"---", b"").strip():
        del tree.given[path]
    elif outputs:
        tree.given[path] = Source(STDIN, rest)
    on_disk = {}
    for number, (name, texts) in enumerate(outputs.items()):
        own = f"{path} {number}"
        tree.given[own] = Source(name, b"---\n".join(texts))
        tree.piped.add(own)
        if tree.is_on_disk and (found := _template(name)):
            on_disk[own] = found
    return on_disk


def _template(name: str) -> tuple[str, str] | None:
    """Finds a template and its chart, if exactly one chart near the working directory has it."""
    chart, _, inside = name.partition("/")
    if ".." in name:
        return None
    folders = [folder for above in ("", "*/", "*/*/") for folder in glob.glob(above + glob.escape(chart))]
    if os.path.basename(os.getcwd()) == chart:
        folders.append(os.curdir)
    found = [os.path.abspath(folder) for folder in folders if os.path.isfile(os.path.join(folder, inside))]
    return (os.path.join(found[0], inside), found[0]) if len(found) == 1 else None
