"""Adds to a list of items what they imply: embedded YAML, the objects that charts will make, and nodes to come."""

from collections.abc import Iterator
from dataclasses import replace

from webhook.api.implied import Chart, ImpliedObject, ImpliedObjects, Release
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.fields import FieldPath, Json
from webhook.sets import items
from webhook.sets.embedded import Texts
from webhook.sets.items import Item
from webhook.sets.releases import ChartUse, Finder
from webhook.sources.documents import Document, Origin
from webhook.sources.reading import FileReader

_IMPLYING = {kind: implying for implying in REGISTRY.all_of(ImpliedObjects) for kind in implying.kinds}


def expanded(given: list[Item], texts: Texts, reader: FileReader) -> list[Item]:
    finder = Finder(given, texts, reader)
    result = list(given)
    taken: set[Document] = set()
    for item in given:  # first, so that a text that is some release's values is not also taken by itself
        for use in finder.uses(item):
            result += _of_use(use, item)
            taken.update(use.texts)
    pending = list(given)
    for item in pending:
        subject = item.subject
        if implying := _IMPLYING.get((subject.group, subject.written_kind)):
            result += (_derived(implied, item.origin, item) for implied in implying.derive(subject.raw))
        is_loose = subject.raw and not subject.written_kind and not (item.written and item.written[0] in taken)
        if is_loose and "helmCharts" not in subject.raw:
            result += _of_loose_values(item, finder)
        inner = list(texts.others(item))
        pending += inner
        result += inner
    return result


def _of_loose_values(item: Item, finder: Finder) -> Iterator[Item]:
    """Yields what values become that no release names. Beside a Chart.yaml they are that chart's."""
    dependencies = finder.dependencies(item)
    known = {key: use for key, use in (dependencies or {}).items() if _by_name(use.chart)}
    for use in known.values():
        yield from _of_use(use, item) if use.layers else ()
    rest = {key: value for key, value in item.subject.raw.items() if key not in known}
    release = Release(rest, "", is_whole=False, is_lookalike=dependencies is not None)
    yield from of_values("", release, item.origin, item)


def _of_use(use: ChartUse, holder: Item) -> Iterator[Item]:
    label = holder.label or holder.subject.label
    for document in use.texts:  # for the amounts and configs in the values of any chart
        for item in items.of(document, is_fragment=holder.is_fragment):
            yield replace(
                item, file=holder.file, is_template=item.is_template or holder.is_template, label=label, written=None
            )
    if use.layers or use.is_published:
        release = Release(
            use.values, use.namespace, use.is_whole and not holder.is_fragment, use.version, ceiling=use.ceiling
        )
        yield from of_values(use.chart, release, use.origin, holder)


def of_values(name: str, release: Release, origin: Origin, holder: Item) -> Iterator[Item]:
    """Yields what the values of a chart become. Without its `name`, the chart is told by their shape."""
    is_mended = bool(holder.written and holder.written[0].original)  # we may have put a key in the wrong section
    for chart, path, values in _charts(name, release):
        is_named = not path and any(known in name for known in chart.names)
        is_lookalike = path[0] not in chart.names if path else release.is_lookalike or bool(name and not is_named)
        version, ceiling = (release.version, release.ceiling) if not path and _by_name(name) else ("", "")
        own = Release(
            values, release.namespace, release.is_whole and is_named, version, is_lookalike or is_mended, ceiling
        )
        own_origin = items.at(origin, path)
        yield _implied(KubeObject.of_target(chart.target, own, own.namespace), own_origin, holder)
        yield from (_derived(implied, own_origin, holder) for implied in chart.objects(own))


def _charts(name: str, release: Release) -> Iterator[tuple[Chart, FieldPath, Json]]:
    """Finds a chart that we know, by its name or the shape of its values; or those that this chart depends on."""
    values = release.values
    known = _by_name(name) or _by_shape(values)
    # A wrapper often has the name of the chart that it wraps.
    if known and (values.keys().isdisjoint(known.names) or known.has_version(release.version)):
        yield known, (), values
        return
    for key, inner in values.items():
        if isinstance(inner, dict) and (chart := _by_name(str(key)) or _by_shape(inner)):
            yield chart, (key,), inner


def _by_name(name: str) -> Chart | None:
    last_word = name.rstrip("/").rpartition("/")[2]
    return next((chart for chart in REGISTRY.all_of(Chart) if last_word in chart.names), None)


def _by_shape(values: Json) -> Chart | None:
    return next((chart for chart in REGISTRY.all_of(Chart) if chart.looks_like(values, REGISTRY.formats)), None)


def _derived(derived: ImpliedObject, origin: Origin, holder: Item) -> Item:
    return _implied(KubeObject(derived.raw), lambda finding: origin(finding.moved(derived.source_of)), holder)


def _implied(subject: KubeObject, origin: Origin, holder: Item) -> Item:
    subject.waived = holder.subject.waived
    label = holder.label or holder.subject.label or ""
    return Item(subject, origin, holder.file, holder.is_fragment, holder.is_template, label, holder.depth)
