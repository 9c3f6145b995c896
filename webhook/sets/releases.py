"""Finds the uses of Helm charts, and gathers each one's values from wherever they are written."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from webhook import limits
from webhook.api.builtin import CONFIG_MAP
from webhook.api.findings import Finding
from webhook.api.implied import VERSION
from webhook.fields import FieldPath, Json, dig, mapping_at, mappings_at, text_at, value_at
from webhook.sets import items
from webhook.sets.embedded import Texts
from webhook.sets.items import Item
from webhook.sources.documents import Document, Origin
from webhook.sources.reading import FileReader
from webhook.sources.set_files import CHART
from webhook.yamlkit import scalars

_ONE_VERSION = re.compile(r"=? *(v?\d{1,9}\.\d{1,9}\.\d{1,9}(?:[-+][\w.+-]+)?)(?:@sha256:\w+)?")
_OPEN_RANGE = re.compile(r"[*xX]?|>=? *v?[\d.]+(?:-\w+)?")
_RANGE_START = re.compile(r"\^v?([1-9]\d*)[\d.x*]*|~v?(\d+\.\d+)[\d.x*]*|v?(\d+(?:\.\d+)?)(?:\.[xX*])+")
_STEP = re.compile(r"\[(\d{1,3})\]|((?:\\.|[^.\[])+)")  # of a name as `--set` takes it
_FLUX_SOURCES = "source.toolkit.fluxcd.io"


class Layer(NamedTuple):
    values: Json
    origin: Origin


@dataclass
class ChartUse:
    chart: str  # empty if it is not known
    namespace: str
    place: Origin  # of the release itself
    is_published: bool = True  # it comes from a chart repository; a folder of that name may hold anything
    version: str = ""
    ceiling: str = ""
    version_place: Origin | None = None
    values: Json = field(default_factory=dict)  # a null stays, since it removes the chart's default
    layers: list[Layer] = field(default_factory=list)  # a later one wins
    is_whole: bool = True
    texts: list[Document] = field(default_factory=list)  # those of the layers that are documents of their own

    def origin(self, finding: Finding) -> tuple[Document, Finding] | None:
        """Places a finding in the last layer that has the most of its path."""
        if finding.path == VERSION and self.version_place:
            return self.version_place(finding)

        def reach(layer: Layer) -> int:
            return sum(
                _has(value_at(layer.values, finding.path[:depth]), step) for depth, step in enumerate(finding.path)
            )

        return (max(reversed(self.layers), key=reach).origin if self.layers else self.place)(finding)

    def pin(self, item: Item, path: FieldPath) -> None:
        """Takes the chart's version from a field, or the end of its range. With none, Helm installs the latest."""
        written = value_at(item.subject.raw, path) or ""
        if not (self.is_published and isinstance(written, str)):
            return
        self.version_place = items.only_at(item.origin, path)
        if one := _ONE_VERSION.fullmatch(written := written.strip()):
            self.version = one[1]
        elif start := _RANGE_START.fullmatch(written):
            self.ceiling = f"{start[start.lastindex or 0]}.999"
        elif _OPEN_RANGE.fullmatch(written):
            self.ceiling = "999"

    def add_mapping(self, item: Item, path: FieldPath) -> None:
        if isinstance(values := value_at(item.subject.raw, path), dict):
            self._add(values, items.at(item.origin, path))

    def add_document(self, document: Document | None) -> None:
        if document and isinstance(document.value, dict):
            self._add(document.value, items.in_document(document))
            self.texts.append(document)
        if document is None or document.is_template or (document.findings and document.value is None):
            self.is_whole = False

    def add_setting(self, item: Item, name: str, path: FieldPath, is_text: bool = False) -> None:
        """Adds one value, as `--set` takes it. One that we cannot see only hides what it replaces."""
        value: Any = value_at(item.subject.raw, path)
        if isinstance(value, str) and not is_text:
            value = _as_set(value)
        steps = tuple(int(index) if index else key.replace("\\", "") for index, key in _STEP.findall(name))
        if steps and isinstance(steps[0], str) and len(steps) < limits.MAX_DEPTH:
            self.values = _with(self.values, steps, value)
            self.layers.append(Layer(_with({}, steps, value), lambda found: item.origin(found.moved(lambda _: path))))

    def _add(self, values: Json, origin: Origin) -> None:
        self.values = _merged(self.values, values)
        self.layers.append(Layer(values, origin))


def _has(holder: Any, step: str | int) -> bool:
    return step in holder if isinstance(holder, dict) else value_at(holder, (step,)) is not None


def _as_set(text: str) -> Any:
    if text.startswith("{") and text.endswith("}") and not text.startswith("{{"):
        return [_as_scalar(item) for item in text[1:-1].split(",") if item]
    return _as_scalar(text)


def _as_scalar(text: str) -> Any:
    is_typed = text.lower() in ("true", "false", "null") or re.fullmatch(r"0|-?[1-9]\d{0,17}", text)
    return scalars.resolve(text.lower()) if is_typed else text


def _with(holder: Any, steps: FieldPath, value: Any) -> Any:
    """Returns a copy with a value put in, or for None taken out. Other items of a list stay, as with `--set`."""
    if not steps:
        return value
    step, inner = steps[0], _with(value_at(holder, steps[:1]), steps[1:], value)
    if isinstance(step, int):
        listed = holder if isinstance(holder, list) else []
        return [*listed[:step], *[None] * (step - len(listed)), inner, *listed[step + 1 :]]
    result = mapping_at(holder) | {step: inner}
    if inner is None:
        del result[step]
    return result


def _merged(base: Json, layer: Json) -> Json:
    merged = dict(base)
    for key, value in layer.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merged(merged[key], value) if both else value
    return merged


class Finder:
    def __init__(self, all_items: list[Item], texts: Texts, reader: FileReader) -> None:
        self._texts, self._reader = texts, reader
        self._sources: dict[tuple[str, str], list[Item]] = {}
        self._loose: dict[str, list[Document]] = {}  # values files, by their names
        for item in all_items:
            if item.written and item.subject.raw and not item.subject.written_kind:
                self._loose.setdefault(os.path.basename(item.file), []).append(item.written[0])
            if item.subject.kind is CONFIG_MAP or item.subject.group == _FLUX_SOURCES:
                self._sources.setdefault((item.subject.written_kind, item.subject.name), []).append(item)

    def uses(self, item: Item) -> Iterator[ChartUse]:
        subject = item.subject
        kind = subject.group, subject.written_kind
        if kind == ("helm.toolkit.fluxcd.io", "HelmRelease"):
            yield self._flux(item)
        elif kind == ("argoproj.io", "Application"):
            yield from self._argo(item, ("spec",))
        elif kind == ("argoproj.io", "ApplicationSet"):
            yield from self._argo(item, ("spec", "template", "spec"))
        elif subject.group == "helm.cattle.io":
            yield self._k3s(item)
        elif "helmCharts" in subject.raw:
            yield from self._kustomize(item)

    def _flux(self, item: Item) -> ChartUse:
        spec = mapping_at(item.subject.raw, "spec")
        use = self._flux_chart(item)
        settings = []
        for source in mappings_at(spec, "valuesFrom"):
            holder = self._nearest(source, item) if source.get("kind") == "ConfigMap" else None
            path = ("data", text_at(source, "valuesKey") or "values.yaml")
            if target := text_at(source, "targetPath"):
                settings.append((holder, target, path))
            else:
                use.add_document(self._texts.as_values(holder, path) if holder else None)
        use.add_mapping(item, ("spec", "values"))
        for holder, target, path in settings:  # these beat the inline values, also with a value that we cannot see
            use.add_setting(holder or item, target, path)
            use.is_whole = use.is_whole and holder is not None
        use.is_whole = use.is_whole and not dig(spec, "chart", "spec", "valuesFiles")
        return use

    def _flux_chart(self, item: Item) -> ChartUse:
        spec = mapping_at(item.subject.raw, "spec")
        namespace = text_at(spec, "targetNamespace") or item.subject.namespace
        reference = mapping_at(spec, "chartRef")
        use = ChartUse(text_at(reference, "name"), namespace, items.only_at(item.origin, ("spec",)))
        source = self._nearest(reference, item)
        if source and source.subject.written_kind == "OCIRepository":
            use.chart = text_at(source.subject.raw, "spec", "url")
            is_range = dig(source.subject.raw, "spec", "ref", "semver")  # which beats the tag
            if is_range or dig(source.subject.raw, "spec", "ref", "tag"):  # and not a digest alone
                use.pin(source, ("spec", "ref", "semver" if is_range else "tag"))
        elif source or not reference:
            holder, path = (source, ("spec",)) if source else (item, ("spec", "chart", "spec"))
            chart = value_at(holder.subject.raw, path)
            use.chart = text_at(chart, "chart")
            use.is_published = text_at(chart, "sourceRef", "kind") not in ("GitRepository", "Bucket")
            use.pin(holder, (*path, "version"))
        return use

    def _nearest(self, reference: Json, to: Item) -> Item | None:
        """Finds the nearest object of that kind and name, since several folders may each have one."""
        namespace = text_at(reference, "namespace") or to.subject.namespace
        alike = [
            item
            for item in self._sources.get((text_at(reference, "kind"), text_at(reference, "name")), ())
            if item.subject.namespace in ("", namespace) or not namespace
        ]
        return max(alike, key=lambda item: len(os.path.commonpath([item.file, to.file])), default=None)

    def _argo(self, item: Item, root: FieldPath) -> Iterator[ChartUse]:
        spec = mapping_at(value_at(item.subject.raw, root))
        several = [(*root, "sources", index) for index in range(len(mappings_at(spec, "sources")))]
        for path in several or [(*root, "source")]:
            source, helm = mapping_at(value_at(item.subject.raw, path)), (*path, "helm")
            url = text_at(source, "repoURL")
            chart = text_at(source, "chart") or (url if url.startswith("oci://") else "")
            namespace, place = text_at(spec, "destination", "namespace"), items.only_at(item.origin, path)
            use = ChartUse(chart or text_at(source, "path"), namespace, place, is_published=bool(chart))
            use.pin(item, (*path, "targetRevision"))
            # A chart from a git path may be a wrapper with values of its own.
            use.is_whole = use.is_published and not dig(source, "helm", "fileParameters")
            files = dig(source, "helm", "valueFiles")
            for name in files if isinstance(files, list) else ():
                use.add_document(self._of_another_source(str(name)))
            if dig(source, "helm", "valuesObject"):  # Argo CD then ignores the text
                use.add_mapping(item, (*helm, "valuesObject"))
            elif text_at(source, "helm", "values"):
                use.add_document(self._texts.as_values(item, (*helm, "values")))
            for index, parameter in enumerate(mappings_at(source, "helm", "parameters")):
                name, is_text = text_at(parameter, "name"), parameter.get("forceString") is True
                use.add_setting(item, name, (*helm, "parameters", index, "value"), is_text)
            yield use

    def _of_another_source(self, name: str) -> Document | None:
        """Finds the one values file that `$source/path` can mean. Any other name is of a file in the chart."""
        source, _, path = name.partition("/")
        alike = [found for found in self._loose.get(os.path.basename(path), ()) if found.file.endswith(f"/{path}")]
        return alike[0] if source.startswith("$") and len(alike) == 1 else None

    def _k3s(self, item: Item) -> ChartUse:
        """Reads a HelmChart or a HelmChartConfig of k3s.

        A HelmChartConfig of the same name, or a Secret, may add to a HelmChart's values.
        """
        spec = mapping_at(item.subject.raw, "spec")
        chart, place = text_at(spec, "chart"), items.only_at(item.origin, ("spec",))
        use = ChartUse(chart or item.subject.name, text_at(spec, "targetNamespace"), place, is_published=bool(chart))
        use.pin(item, ("spec", "version"))
        use.is_whole = item.subject.written_kind == "HelmChart" and not spec.get("valuesSecrets")
        use.add_mapping(item, ("spec", "values"))
        if text_at(spec, "valuesContent"):
            use.add_document(self._texts.as_values(item, ("spec", "valuesContent")))
        for name, value in mapping_at(spec, "set").items():  # it passes all text but `true` and `false` as text
            use.add_setting(item, name, ("spec", "set", name), is_text=value not in ("true", "false"))
        return use

    def _kustomize(self, item: Item) -> Iterator[ChartUse]:
        for index, chart in enumerate(mappings_at(item.subject.raw, "helmCharts")):
            namespace = text_at(chart, "namespace") or text_at(item.subject.raw, "namespace")
            place = items.only_at(item.origin, ("helmCharts", index))
            use = ChartUse(text_at(chart, "name"), namespace, place, is_published="repo" in chart)
            use.pin(item, ("helmCharts", index, "version"))
            more = chart.get("additionalValuesFiles")
            if text_at(chart, "valuesFile"):
                use.add_document(self._beside(item, chart["valuesFile"]))
            use.add_mapping(item, ("helmCharts", index, "valuesInline"))
            for name in more if isinstance(more, list) else ():
                use.add_document(self._beside(item, str(name)))
            yield use

    def dependencies(self, item: Item) -> dict[str, ChartUse] | None:
        """Reads values that lie beside a Chart.yaml as those of its dependencies, by their keys."""
        chart = self._beside(item, CHART) if item.written and not item.depth else None
        if chart is None:
            return None
        found, values = {}, item.subject.raw
        for holder in items.of(chart):
            for index, dependency in enumerate(mappings_at(holder.subject.raw, "dependencies")):
                key = text_at(dependency, "alias") or text_at(dependency, "name")
                use = found[key] = ChartUse(text_at(dependency, "name"), "", item.origin, is_whole=False)
                use.is_published = not text_at(dependency, "repository").startswith("file:")
                use.pin(holder, ("dependencies", index, "version"))
                if dig(values, *text_at(dependency, "condition").partition(",")[0].split(".")) is not False:
                    use.add_mapping(item, (key,))
        return found

    def _beside(self, item: Item, name: str) -> Document | None:
        file = self._reader.file(os.path.normpath(os.path.join(os.path.dirname(item.file), name)), whole=True)
        return next((document for document in file.documents if document.value is not None), None) if file else None
