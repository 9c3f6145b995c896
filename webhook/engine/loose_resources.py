"""Finds hardware resources outside any pod that we know: in a chart's values, or in another project's kind.

Only the keys around such a name tell what it is there for, so what is found here is never certain.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from webhook.api.names import Families
from webhook.engine.objects import KubeObject
from webhook.fields import FieldPath, Json, text_at, value_at
from webhook.kube import quantity

_SIDES = ("limits", "requests")
_TO_BE_SET = ("", 0, "0")
_ASKS = re.compile(r"(?i)limit|request|guarantee")
_AMOUNT_KEYS = ("quantity", "count", "number", "amount")
# Under these keys and kinds a resource's name is that of a label or a taint,
_LABELS = re.compile(r"(?i)selector|label|annotation|taint|toleration|affinity|\btags\b|\bmatch")
# under these its amount is that of many pods or of a node,
_TOTALS = re.compile(r"(?i)quota|queue|cohort|karpenter|provisioner|node-?_?pool|schema|^\S* status\b")
# and under these it is measured, weighed, defined or ruled on.
_OTHER_USES = re.compile(
    r"(?i)\b(?:hard|used|key|rename|properties)\b|capacity|allocatable|weight|price|pricing|cost|threshold|\bratio"
    r"|factor|metric|transformation|sharing|timeslicing|autoscal|scheduler|feature|image|repositor|chart\b"
    r"|usage|utili[sz]ation|average|percent|multipl|overcommit|\bscores?\b"
)


@dataclass
class LooseResources:
    """Holds what was found as a container's fields."""

    path: FieldPath
    fields: Json
    sources: dict[FieldPath, FieldPath]  # where each of them is written
    is_request: bool = True  # if not, it may only be a name to choose from
    name_at: FieldPath = ()  # where the resource's name is, if it is no key


@dataclass
class _Variables:
    entries: list[Json] = field(default_factory=list)
    sources: dict[FieldPath, FieldPath] = field(default_factory=dict)

    def add(self, name: Any, value: Any, path: FieldPath) -> None:
        if isinstance(value, dict):
            value, path = value.get("value"), (*path, "value")
        if isinstance(name, str) and _is_amount(value):
            self.sources["env", len(self.entries), "value"] = path
            self.entries.append({"name": name, "value": str(value)})


def of(subject: KubeObject, resources: Families, taken: Collection[FieldPath]) -> Iterator[LooseResources]:
    """Yields all that lies under none of the `taken` paths."""
    containers: set[FieldPath] = set()
    for path, holder in subject.mappings:
        keys = [key for key in holder if key.lower().startswith(resources.words)]
        named = [key for key, text in holder.items() if type(text) is str and resources.written.fullmatch(text)]
        if not (keys or named) or any(path[:depth] in taken for depth in range(len(path) + 1)):
            continue
        if keys and _is_a_containers(path, subject):
            for key in keys:
                if holder[key] in _TO_BE_SET and key not in resources:
                    yield replace(_one_side(path, {key: 1}), is_request=False)
            is_pair = path[-1] in _SIDES
            if not (is_pair and path[:-1] in containers):
                containers.add(path[:-1] if is_pair else path)
                yield _with_neighbours(_pair(path[:-1], subject) if is_pair else _one_side(path, holder), subject)
            continue
        for key in filter(resources.written.fullmatch, keys):
            if _may_be_amount(holder[key], path, subject):
                yield _with_neighbours(_one_side(path, {key: holder[key]}), subject)
        for key in named:
            if not _has_other_use((*path, key), subject):
                yield _by_value(path, key, holder)


def is_label(path: FieldPath, subject: KubeObject) -> bool:
    return bool(_LABELS.search(_words(path, subject)))


def _words(path: FieldPath, subject: KubeObject) -> str:
    return " ".join([subject.written_kind, *(step for step in path if isinstance(step, str))])


def _is_a_containers(path: FieldPath, subject: KubeObject) -> bool:
    """Recognises `resources.limits` and its like. Under that very name it is one in any part of a chart."""
    if not (path and _ASKS.search(str(path[-1])) and "resource" in _words(path[-3:], subject).lower()):
        return False
    words = _words(path, subject)
    if path[-1] in _SIDES and str(path[-2:][0]).lower().endswith("resources"):
        return "quota" not in words.lower()
    return not _TOTALS.search(words)


def _has_other_use(path: FieldPath, subject: KubeObject) -> bool:
    words = _words(path, subject)
    return any(uses.search(words) for uses in (_LABELS, _TOTALS, _OTHER_USES))


def _may_be_amount(value: Any, path: FieldPath, subject: KubeObject) -> bool:
    if not _is_amount(value):
        return False
    if path and _ASKS.search(str(path[-1])):
        return not _TOTALS.search(_words(path, subject))
    is_number = quantity.parse(value) is not None or str(value).startswith(("$", "{{"))
    return is_number and not _has_other_use(path, subject)


def _is_amount(value: Any) -> bool:
    return type(value) in (str, int, float)


def _amounts(holder: Json) -> Json:
    """Leaves out a null, for which Helm removes the key, and an empty amount, which is there to be filled in."""
    return {name: amount for name, amount in holder.items() if _is_amount(amount) and amount != ""}


def _pair(path: FieldPath, subject: KubeObject) -> LooseResources:
    written = value_at(subject.raw, path)
    sides = {side: _amounts(written[side]) for side in _SIDES if isinstance(written.get(side), dict)}
    return LooseResources(path, {"resources": sides}, {("resources", side): (*path, side) for side in sides})


def _one_side(path: FieldPath, holder: Json) -> LooseResources:
    limits = _amounts(holder)
    sources: dict[FieldPath, FieldPath] = {("resources", "limits", name): (*path, name) for name in limits}
    is_request = bool(path and _ASKS.search(str(path[-1])))
    return LooseResources(path, {"resources": {"limits": limits}}, sources, is_request)


def _by_value(path: FieldPath, key: str, holder: Json) -> LooseResources:
    """Reads a name that is a value, as in `{resource: NAME, count: 1}`."""
    name = holder[key]
    counting = next((other for other in _AMOUNT_KEYS if _is_amount(holder.get(other)) and holder[other]), None)
    limits = {name: holder[counting] if counting else 1}
    sources: dict[FieldPath, FieldPath] = {("resources", "limits", name): (*path, counting or key)}
    return LooseResources(path, {"resources": {"limits": limits}}, sources, False, (*path, key))


def _with_neighbours(found: LooseResources, subject: KubeObject) -> LooseResources:
    """Adds the variables and the image that are written beside the resources."""
    is_a_field = found.is_request or "resources" in found.path[-1:]  # and not one of many named profiles
    for path in (found.path, found.path[:-1]) if is_a_field else (found.path,):
        holder = value_at(subject.raw, path)
        if isinstance(holder, dict) and (variables := _variables(holder, path)).entries:
            image = text_at(holder, "image") or text_at(holder, "image", "repository")
            found.fields |= {"env": variables.entries, "image": image}
            found.sources |= variables.sources
            found.path = path or found.path
            break
    return found


def _variables(holder: Json, path: FieldPath) -> _Variables:
    found = _Variables()
    for key, written in holder.items():
        if "env" not in key.lower():
            continue
        if isinstance(written, dict):
            for name, value in written.items():
                found.add(name, value, (*path, key, name))
        elif isinstance(written, list):
            for index, entry in enumerate(written):
                found.add(text_at(entry, "name"), entry, (*path, key, index))
    return found
