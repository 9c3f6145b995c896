"""Holds the objects of the present state, whole."""

from collections import defaultdict
from collections.abc import Iterable

from webhook.engine.objects import KubeObject
from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.hardware.nvidia.names import is_gpu
from webhook.kube import quantity
from webhook.kube.metadata import name_of


class Present:
    def __init__(self, objects: Iterable[KubeObject], namespace: str = "default", is_live: bool = False) -> None:
        self.namespace = namespace  # of a manifest that names none
        self.is_live = is_live  # then what is not here does not exist, unless it is `unread`
        self.unread: set[str] = set()  # kinds that this account may not read
        self._by_kind: dict[tuple[str, str], dict[tuple[str, str], KubeObject]] = defaultdict(dict)
        for subject in objects:
            self.add(subject)

    def add(self, subject: KubeObject) -> None:
        of_kind = self._by_kind[subject.group, subject.written_kind]
        of_kind[subject.namespace, subject.name or str(len(of_kind))] = subject

    @property
    def objects(self) -> list[KubeObject]:
        return [subject for of_kind in self._by_kind.values() for subject in of_kind.values()]

    def all(self, kind: str, group: str = "") -> list[Json]:
        return [subject.raw for subject in self._by_kind[group, kind].values()]

    def get(self, kind: str, name: str, namespace: str = "", group: str = "") -> Json | None:
        of_kind = self._by_kind[group, kind]
        found = (
            of_kind.get((namespace, name))
            or of_kind.get(("", name))
            or of_kind.get((namespace or self.namespace, name))
        )
        return found.raw if found else None

    def replaced_by(self, subject: KubeObject) -> Json | None:
        """Finds the object that a manifest changes."""
        if not subject.name:  # such as a kubelet's config
            return next(reversed(self.all(subject.written_kind, subject.group)), None)
        if subject.kind and subject.kind.singleton:
            alike = self.all(subject.written_kind, subject.group)
            return min(alike, key=lambda raw: name_of(raw) != subject.name, default=None)
        return self.get(subject.written_kind, subject.name, subject.namespace, subject.group)

    def controller_of(self, raw: Json) -> tuple[Json, Json | None]:
        """Gives the reference to an object's controller, which may be empty, and that object if it is known."""
        references = mappings_at(raw, "metadata", "ownerReferences")
        reference = next((one for one in references if one.get("controller") is True), {})
        group, namespace = text_at(reference, "apiVersion").rpartition("/")[0], text_at(raw, "metadata", "namespace")
        return reference, self.get(text_at(reference, "kind"), text_at(reference, "name"), namespace, group)


def is_stored(raw: Json) -> bool:
    """Tells an object from a cluster from one in a file, which is the last manifest itself."""
    return bool(dig(raw, "metadata", "resourceVersion"))


def gpus_of(node: Json) -> dict[str, int]:
    """Counts a node's devices, the unhealthy ones too. A resource of an earlier layout has none allocatable."""
    capacity, found = mapping_at(node, "status", "capacity"), {}
    for name, written in mapping_at(node, "status", "allocatable").items():
        if is_gpu(str(name)) and (amount := quantity.whole(written)):
            found[name] = max(amount, quantity.whole(capacity.get(name, 0)) or 0)
    return found
