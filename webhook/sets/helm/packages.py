"""Gathers a chart with those of its dependencies that the repository holds: folders, `file://` paths and archives."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.sources import documents
from webhook.sources.documents import Source
from webhook.sources.reading import decoded
from webhook.sources.set_files import CHART
from webhook.sources.tree import FileTree
from webhook.text import listing
from webhook.yamlkit import writing

VALUES = "values.yaml"
EXTRA = "extra-values.yaml"  # our name for one more values file, which lies beside the copy
LOCAL = "file://"
_REQUIREMENTS = "requirements.yaml"  # where a chart of API version 1 lists its dependencies
_LEFT_OUT = ("values.schema.json", _REQUIREMENTS, ".tgz", ".lock")  # Helm would fetch a schema's `$ref`
_LARGEST_FILE = 5 * 2**20  # Helm refuses larger ones
# For all that a chart's dependencies add to its folder, since each may lead to many more.
_MOST_BYTES, _MOST_FILES, _MOST_DEPTH = 32 * 2**20, 5000, 10
_REMOTE, _ABSENT = "since nothing is fetched", "which the repository does not have"
_UNREADABLE = "which is broken, too large or depends on itself"


@dataclass(eq=False)
class Package:
    files: dict[str, bytes]  # by their path in the chart, and without its subcharts'
    folder: str  # for an archive, that of the chart that holds it
    is_archive: bool = False
    subcharts: list["Package"] = field(default_factory=list)
    missing: dict[str, str] = field(default_factory=dict)  # why each dependency is left out

    def text(self, name: str) -> str:
        return decoded(Source(name, self.files.get(name, b"")))

    def mapping(self, name: str) -> Json:
        return mapping_at(documents.parse(self.text(name)).value)

    @cached_property
    def raw(self) -> Json:
        return self.mapping(CHART)

    @property
    def name(self) -> str:
        return text_at(self.raw, "name")

    @property
    def is_library(self) -> bool:
        return text_at(self.raw, "type") == "library"

    @cached_property
    def dependencies(self) -> list[Json]:
        return mappings_at(self.raw, "dependencies") or mappings_at(self.mapping(_REQUIREMENTS), "dependencies")

    @property
    def templates(self) -> list[str]:
        return [name for name in self.files if name.startswith("templates/")]

    @property
    def note(self) -> str:
        """Returns what it goes without, and why, as the end of a sentence. It is empty if that is nothing."""
        names: dict[str, list[str]] = defaultdict(list)
        for name, why in {name: why for _, member in self.walk() for name, why in member.missing.items()}.items():
            names[why].append(name)
        return ", and ".join(f"without {listing(names[why], 3)}, {why}" for why in names)

    def path(self, name: str) -> str:
        return os.path.join(self.folder, *name.split("/"))

    def walk(self, place: str = "chart") -> Iterator[tuple[str, "Package"]]:
        """Yields itself and then all below it, each with its folder in the copy."""
        yield place, self
        for number, subchart in enumerate(self.subcharts):
            yield from subchart.walk(f"{place}/charts/{number}")

    def holder_of(self, source: str) -> tuple["Package", str]:
        """Finds the package and the file that Helm means by a name such as `shop/charts/db/templates/pod.yaml`."""
        inside = source.partition("/")[2]
        if inside.startswith("charts/"):
            inside = inside.removeprefix("charts/")
            name = inside.partition("/")[0]
            name = next((text_at(entry, "name") for entry in self.dependencies if entry.get("alias") == name), name)
            if subchart := next((other for other in self.subcharts if other.name == name), None):
                return subchart.holder_of(inside)
        return self, inside

    def copy(self) -> dict[str, bytes]:
        """Returns the files that Helm gets, which name no dependency that is not among them."""
        copied = {}
        for place, member in self.walk():
            kept = [entry for entry in member.dependencies if text_at(entry, "name") not in member.missing]
            chart = writing.dump(member.raw | {"dependencies": kept, "kubeVersion": ""}).encode()
            for name, data in (member.files | {CHART: chart}).items():
                if not name.endswith(_LEFT_OUT) and len(data) <= _LARGEST_FILE:
                    copied[f"{place}/{name}"] = data
        return copied


def load(folder: str, tree: FileTree) -> Package:
    loader = _Loader(tree)
    return loader.package(loader.read(folder), folder, False, ())


class _Loader:
    def __init__(self, tree: FileTree) -> None:
        self._tree = tree
        self._bytes_left, self._files_left = _MOST_BYTES, _MOST_FILES

    def read(self, folder: str) -> dict[str, bytes]:
        sources = ((path, self._tree.source(path)) for path in self._tree.files_under(folder))
        return {path[len(folder) + 1 :].replace(os.sep, "/"): source.data for path, source in sources if source}

    def package(self, files: dict[str, bytes], folder: str, is_archive: bool, above: tuple[str, ...]) -> Package:
        own = {name: data for name, data in files.items() if not name.startswith("charts/")}
        package, above = Package(own, folder, is_archive), (*above, folder)
        inner: dict[str, dict[str, bytes]] = defaultdict(dict)
        for name, data in files.items():
            if name not in own:
                entry, _, rest = name.removeprefix("charts/").partition("/")
                inner[entry][rest] = data
        for entry, held in inner.items():
            if CHART in held and not entry.startswith(("_", ".")):
                self._add(package, entry, held, folder if is_archive else package.path(f"charts/{entry}"), above)
        # A source comes before an archive that `helm dependency build` made of it, since that is what a person edits.
        for dependency in () if is_archive else package.dependencies:
            self._add_local(package, dependency, above)
        sources = {subchart.name for subchart in package.subcharts}
        for entry, held in inner.items():
            if entry.endswith(".tgz") and "" in held:
                self._add_archive(package, entry, held[""], sources, above)
        present = {subchart.name for subchart in package.subcharts}
        listed = dict.fromkeys((text_at(entry, "name") for entry in package.dependencies), _REMOTE)
        package.missing = {name: why for name, why in (listed | package.missing).items() if name not in present}
        return package

    def _add(self, parent: Package, name: str, files: dict[str, bytes], folder: str, above: tuple[str, ...]) -> None:
        if len(above) < _MOST_DEPTH:
            parent.subcharts.append(self.package(files, folder, folder == parent.folder, above))
        else:
            parent.missing[name] = _UNREADABLE

    def _add_local(self, parent: Package, dependency: Json, above: tuple[str, ...]) -> None:
        name, address = text_at(dependency, "name"), text_at(dependency, "repository")
        if not address.startswith(LOCAL) or any(subchart.name == name for subchart in parent.subcharts):
            return
        folder = os.path.normpath(os.path.join(parent.folder, address.removeprefix(LOCAL)))
        if "\0" in folder or self._tree.source(os.path.join(folder, CHART)) is None:  # also if it is outside
            parent.missing[name] = _ABSENT
        elif folder not in above and self._bytes_left > 0 and self._affords(files := self.read(folder)):
            self._add(parent, name, files, folder, above)
        else:
            parent.missing[name] = _UNREADABLE

    def _add_archive(self, parent: Package, name: str, data: bytes, sources: set[str], above: tuple[str, ...]) -> None:
        from webhook.sets.helm import archives  # few charts need it

        files = archives.unpacked(data, self._bytes_left)
        if files is None or CHART not in files or not self._affords(files):
            known = (text_at(entry, "name") for entry in parent.dependencies)
            meant = max((other for other in known if name.startswith(f"{other}-")), key=len, default=name)
            parent.missing[meant] = _UNREADABLE
            self._bytes_left //= 2  # so that many bombs cost no more than two
        elif Package(files, "").name not in sources:
            self._add(parent, name, files, parent.folder, above)

    def _affords(self, files: dict[str, bytes]) -> bool:
        self._files_left -= len(files)
        self._bytes_left = max(0, self._bytes_left - sum(map(len, files.values()))) if self._files_left >= 0 else 0
        return self._bytes_left > 0
