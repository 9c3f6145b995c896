"""Sorts the files that belong to no kustomization and no chart into sets."""

import os
from collections import defaultdict
from collections.abc import Iterator

from webhook.api.builtin import CONFIG_MAP
from webhook.api.kinds import ObjectId
from webhook.api.watches import Gathering, Watch
from webhook.engine.registry import REGISTRY
from webhook.fields import Json
from webhook.sets.items import Item, ObjectSet

_NO_CONTEXT = {"vendor", "third_party", "third-party", "test", "tests", "testdata", "test-data", "fixtures", "e2e"}
STORED = {watch.kind for watch in REGISTRY.all_of(Watch)}
_IN_A_CLUSTER = {kind for kind in STORED if kind.in_api}  # one cluster may have many versions of a config file


def is_apart(path: str, root: str) -> bool:
    """Recognises vendored code and test data, which say nothing about the cluster."""
    return not _NO_CONTEXT.isdisjoint(os.path.relpath(os.path.dirname(path), root).split(os.sep))


def split(all_items: list[Item]) -> Iterator[ObjectSet]:
    """Makes one set, unless parts of it would replace each other's objects: those are for different clusters."""
    yield from _split(all_items, [])


def _split(all_items: list[Item], background: list[Item]) -> Iterator[ObjectSet]:
    contested = _contested_files(all_items)
    if not contested:
        yield ObjectSet(all_items, background)
        return
    depth = len(os.path.commonpath(list(contested)).rstrip(os.sep).split(os.sep)) + 1

    def branch(path: str) -> tuple[str, ...]:
        return tuple(path.split(os.sep)[:depth])

    variants: dict[tuple[str, ...], list[Item]] = {branch(path): [] for path in sorted(contested)}
    shared: list[Item] = []
    for item in all_items:
        variants.get(branch(item.file), shared).append(item)
    yield ObjectSet(shared, background)
    common = [*background, *(item for item in shared if _is_context(item))]
    for own in variants.values():
        yield from _split(own, common)


def _contested_files(all_items: list[Item]) -> set[str]:
    """Lists the files with an object that another file has too, and differently."""
    versions: dict[ObjectId, dict[str, object]] = defaultdict(dict)
    for item in all_items:
        subject, kind = item.subject, item.subject.kind
        if kind is None or kind not in _IN_A_CLUSTER or kind.template is not None or item.is_fragment:
            continue
        if kind is not CONFIG_MAP or REGISTRY.formats.of(subject.view):
            versions[kind.identify("" if kind.singleton else subject.name, subject.namespace)][item.file] = subject.view
    contested: set[str] = set()
    for by_file in versions.values():
        first, *others = by_file.values()
        if any(other != first for other in others):
            contested.update(by_file)
    return contested


def _is_context(item: Item) -> bool:
    return not item.is_fragment and (item.subject.kind in STORED or is_gathered(item.subject.raw))


def is_gathered(raw: Json) -> bool:
    return any(gathering.view(raw) is not None for gathering in REGISTRY.all_of(Gathering))
