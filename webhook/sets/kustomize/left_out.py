"""Says what a build goes without, and which of a kustomization's changes aim at what only that could have held.

kustomize refuses a change that finds no object, so our copy must go without those changes too.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from webhook.engine.objects import KubeObject, objects_in
from webhook.fields import FieldPath, Json, dig, mapping_at, mappings_at, text_at, value_at
from webhook.sets.kustomize.graph import GENERATORS, Kustomization, Reference, is_kustomization, makes_an_object
from webhook.sources import documents
from webhook.sources.reading import FileReader
from webhook.text import listing, quote, shorten_path
from webhook.yamlkit import writing

# A replacement that writes to one of these leaves what a pod asks of its node as it is.
_BESIDE_THE_POINT = re.compile(
    r"(?:^|\.)(?:metadata\.(?:namespace|name)$|image$|serviceAccountName$|(?:volumes|volumeMounts|labels|selector)\.)"
)


class LeftOut:
    def __init__(self, root: Kustomization, reader: FileReader) -> None:
        self._root, self._reader = root, reader
        self._names: dict[Kustomization, dict[str, set[str]]] = {}
        self._unpatched: list[Json] = []  # the kind and name that each dropped change aimed at
        self._unreplaced: list[Json] = []  # the targets of the dropped replacements
        self._secrets: list[str] = []  # that a dropped replacement reads

    @property
    def note(self) -> str:
        """Returns what the build goes without, and why, as the end of a sentence. It is empty if that is nothing."""
        closure = self._root.closure()
        references = [ref for member in closure for ref in member.references if can_do_without(member, ref)]
        unfetched = dict.fromkeys(
            [
                *(shorten_path(ref.name) for ref in references if ref.is_remote),
                *(text_at(chart, "name") for member in closure for chart in member.entries("helmCharts")),
            ]
        )
        absent = dict.fromkeys(shorten_path(ref.name) for ref in references if not ref.is_remote)
        parts = {
            f"{listing(unfetched, 3)}, since nothing is fetched or run": bool(unfetched),
            f"{listing(absent, 3)}, which the repository does not have": bool(absent),
            "a generator plugin, since none is run": any(map(_has_plugin, closure)),
            f"what is copied from the Secret {quote(min(self._secrets, default=''))}": bool(self._secrets),
        }
        return ", and ".join(f"without {part}" for part, applies in parts.items() if applies)

    def unneeded(self, kustomization: Kustomization) -> Iterator[FieldPath]:
        """Yields the entries of generators, `replicas` and `vars` that would find no object."""
        for field, kind in GENERATORS.items():
            for index, entry in enumerate(kustomization.entries(field)):
                if not (
                    makes_an_object(entry) or self._finds(kustomization, {"kind": kind, "name": text_at(entry, "name")})
                ):
                    yield field, index
        for field, inside in (("replicas", ()), ("vars", ("objref",))):
            for index, entry in enumerate(kustomization.entries(field)):
                if not self._may_hold(kustomization, mapping_at(entry, *inside)):
                    yield field, index

    def needed_patches(self, kustomization: Kustomization, text: str) -> str:
        """Takes out of a strategic merge patch with no target the documents that would find no object."""

        def is_needed(document: documents.Document) -> bool:
            aims = ({"kind": subject.written_kind, "name": subject.name} for _, subject in document.objects)
            return not document.objects or all(self._finds(kustomization, aim) for aim in aims)

        if not self._lacks_objects(kustomization):
            return text
        found = list(documents.of_text(text, yaml_1_2=True))
        kept = list(filter(is_needed, found))
        if len(kept) == len(found):
            return text
        return "---\n".join(
            document.text.removeprefix("---").rstrip("\n") + "\n" for document in kept if document.objects
        )

    def needed_replacements(self, kustomization: Kustomization, text: str) -> str:
        found = [raw for _, raw in objects_in(documents.parse(text, yaml_1_2=True).value)]
        kept = [entry for entry in found if self.has_source(kustomization, entry)]
        return text if len(kept) == len(found) else writing.dump(kept) if kept else ""

    def has_source(self, kustomization: Kustomization, replacement: Any) -> bool:
        source = mapping_at(replacement, "source")
        if text_at(source, "kind") == "Secret" and self._is_one_of(text_at(source, "name"), self._secrets_of_files):
            self._secrets.append(text_at(source, "name"))
        elif self._may_hold(kustomization, source):
            return True
        self._unreplaced += mappings_at(replacement, "targets")
        return False

    def unreplaced_fields(self, built: KubeObject) -> list[str]:
        """Lists the fields of a built object that a dropped replacement may have been meant for."""
        targets = (
            target for target in self._unreplaced if text_at(target, "select", "kind") in ("", built.written_kind)
        )
        fields = (target.get("fieldPaths") for target in targets)
        return [
            str(field) for listed in fields for field in (listed if isinstance(listed, list) else ["metadata.name"])
        ]

    def leaves_unfinished(self, built: KubeObject) -> bool:
        """Returns whether a built object may lack a change that matters. A patch may have given it its name."""
        aimed_at = {aim["name"] for aim in self._unpatched if aim["kind"] == built.written_kind}
        is_unreplaced = not all(map(_BESIDE_THE_POINT.search, self.unreplaced_fields(built)))
        return is_unreplaced or self._is_one_of(built.name, aimed_at)

    def _finds(self, kustomization: Kustomization, aim: Json) -> bool:
        if self._may_hold(kustomization, aim):
            return True
        self._unpatched.append(aim)
        return False

    def _may_hold(self, kustomization: Kustomization, aim: Json) -> bool:
        """Returns whether our copy has such an object. Where nothing is left out, it is for kustomize to say."""
        kind, name = text_at(aim, "kind"), text_at(aim, "name")
        if not (kind or name) or not self._lacks_objects(kustomization):
            return True
        scope = self._scope(kustomization)
        if scope not in self._names:
            self._names[scope] = defaultdict(set)
            for own_kind, own_name in (found for member in scope.closure() for found in self._objects(member)):
                self._names[scope][own_kind].add(own_name)
                self._names[scope][""].add(own_name)
        names = self._names[scope][kind]
        return self._is_one_of(name, names) if name else bool(names)

    def _scope(self, kustomization: Kustomization) -> Kustomization:
        """A component changes the objects of whatever includes it."""
        return self._root if kustomization.is_component else kustomization

    def _lacks_objects(self, kustomization: Kustomization) -> bool:
        return not self._lacking.isdisjoint(self._scope(kustomization).closure())

    @cached_property
    def _lacking(self) -> set[Kustomization]:
        return {
            member
            for member in self._root.closure()
            if member.entries("helmCharts")
            or _has_plugin(member)
            or any(can_do_without(member, reference) for reference in member.references)
        }

    def _objects(self, kustomization: Kustomization) -> Iterator[tuple[str, str]]:
        """Yields the kind and name of each object that a kustomization itself adds to our copy."""
        gone = {ref.where[:2] for ref in kustomization.references if can_do_without(kustomization, ref)}
        for field, kind in GENERATORS.items():
            for index, entry in enumerate(kustomization.entries(field)):
                if makes_an_object(entry) and (field, index) not in gone:
                    yield kind, text_at(entry, "name")
        for reference in kustomization.references:
            if reference.field in ("resources", "bases") and reference.path and not is_kustomization(reference.path):
                file = self._reader.file(reference.path, yaml_1_2=True, whole=True)
                for document in (*file.documents, *file.encrypted) if file else ():
                    yield from ((subject.written_kind, subject.name) for _, subject in document.objects)

    @cached_property
    def _secrets_of_files(self) -> set[str]:
        entries = (entry for member in self._root.closure() for entry in member.entries("secretGenerator"))
        return {text_at(entry, "name") for entry in entries if any(dig(entry, key) for key in ("files", "envs", "env"))}

    @cached_property
    def _affixes(self) -> tuple[tuple[str, ...], ...]:
        raws = [member.raw for member in self._root.closure()]
        return tuple(tuple(filter(None, (text_at(raw, key) for raw in raws))) for key in ("namePrefix", "nameSuffix"))

    def _is_one_of(self, name: str, written: set[str]) -> bool:
        """Returns whether a name is one of these, perhaps with the prefixes and suffixes that it got on the way."""
        prefixes, suffixes = self._affixes
        parts = (name.partition(other) for other in written if other and other in name)
        return any(
            (not before or before.endswith(prefixes)) and (not after or after.startswith(suffixes))
            for before, _, after in parts
        )


def can_do_without(kustomization: Kustomization, reference: Reference) -> bool:
    """Returns whether it is out of reach, but only adds objects and changes none."""
    if reference.path is not None:
        return False
    if reference.field == "configMapGenerator":
        return makes_an_object(value_at(kustomization.raw, reference.where[:2]))
    return reference.field in ("resources", "bases")


def _has_plugin(kustomization: Kustomization) -> bool:
    return bool(kustomization.entries("generators") or kustomization.entries("helmChartInflationGenerator"))
