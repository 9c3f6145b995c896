"""Reads the files of a plan, which must be whole and as they would be applied."""

import os
from collections.abc import Iterable

from webhook.errors import UserError
from webhook.sources import disk
from webhook.sources.documents import Source
from webhook.sources.set_files import SET_FILES


def read(paths: list[str]) -> list[Source]:
    tree = disk.tree(paths)
    for skip in tree.skipped:  # a plan without a part of the change could be called safe
        raise UserError(f"cannot plan without {skip.file}: {skip.why}")
    sources = list(tree.given.values())
    _refuse_unbuilt(source.name for source in sources)
    return sources


def refuse_unbuilt_context(paths: Iterable[str]) -> None:
    for path in paths:
        _refuse_unbuilt(os.listdir(path) if os.path.isdir(path) else [path])


def _refuse_unbuilt(names: Iterable[str]) -> None:
    """Refuses a kustomization or a chart, whose pieces would be taken for whole objects."""
    if found := next((name for name in names if os.path.basename(name) in SET_FILES), None):
        raise UserError(
            f"plan takes manifests as they are applied; build {found} with kustomize or helm, and pass that"
        )
