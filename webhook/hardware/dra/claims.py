"""Reads ResourceClaims, their templates and DeviceClasses, in the layouts of v1, v1beta2 and v1beta1."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from webhook.api.kinds import Kind
from webhook.fields import FieldPath, Json, dig, mapping_at, mappings_at, text_at, value_at
from webhook.hardware.dra.cel import clauses
from webhook.hardware.dra.devices import GROUP
from webhook.kube.metadata import name_of

MOST_ITEMS = 32  # requests, selectors, constraints or configs; the API server refuses more
_MOST_ALTERNATIVES = 8
_VERSIONS = ("v1", "v1beta2", "v1beta1")


class Expression(NamedTuple):
    path: FieldPath
    text: str


class DeviceFilter(NamedTuple):
    """Holds what selectors insist on, as far as their text tells. An empty part is open."""

    driver: str = ""
    type: str = ""  # the attribute of that name

    @classmethod
    def of(cls, selectors: Sequence[Expression]) -> "DeviceFilter":
        return cls(*clauses.driver_and_type(selector.text for selector in selectors))

    def narrowed_by(self, other: "DeviceFilter") -> "DeviceFilter":
        return DeviceFilter(self.driver or other.driver, self.type or other.type)


class Option(NamedTuple):
    """Describes one way to meet a request: its `exactly`, or an alternative under `firstAvailable`."""

    path: FieldPath
    name: str  # as configs and constraints name it
    class_name: str
    selectors: tuple[Expression, ...]
    amount: int | None  # None: all that match
    device_filter: DeviceFilter


class Request(NamedTuple):
    name: str
    options: tuple[Option, ...]


class Claim(NamedTuple):
    """Describes a claim, or the template of one."""

    name: str
    requests: tuple[Request, ...]
    configures_sharing: bool
    is_allocated: bool
    path: FieldPath  # of its `devices`
    raw: Json  # empty if it is not to be judged

    @classmethod
    def of(cls, raw: Json, spec: FieldPath = ("spec",)) -> "Claim":
        path = (*spec, "devices")
        requests = tuple(_request(*item) for item in items_at(raw, (*path, "requests")))
        shares = any(dig(config, "opaque", "parameters", "sharing") for _, config in items_at(raw, (*path, "config")))
        is_allocated = bool(dig(raw, "status", "allocation"))
        is_judged = version_of(raw) in _VERSIONS and not is_allocated and not _was_made_from_template(raw)
        return cls(name_of(raw), requests, shares, is_allocated, path, raw if is_judged else {})

    @classmethod
    def of_template(cls, raw: Json) -> "Claim":
        return cls.of(raw, ("spec", "spec"))

    @property
    def options(self) -> list[Option]:
        return [option for request in self.requests for option in request.options]

    def items(self, field: str) -> Iterator[tuple[FieldPath, Json]]:
        return items_at(self.raw, (*self.path, field))

    def named_by(self, holder: Json) -> list[Option]:
        """Lists the options to which a config or constraint applies."""
        names = holder.get("requests")
        if not (names and isinstance(names, list)):
            return self.options
        return [option for option in self.options if option.name in names or option.name.partition("/")[0] in names]

    def outline(self) -> "Claim":
        """Returns all that its pods are judged by."""
        requests = (
            Request(name, tuple(option._replace(path=(), selectors=()) for option in options))
            for name, options in self.requests
        )
        return self._replace(requests=tuple(requests), path=(), raw={})


class DeviceClass(NamedTuple):
    name: str
    selectors: tuple[Expression, ...]
    device_filter: DeviceFilter
    extended_resource: str
    raw: Json

    @classmethod
    def of(cls, raw: Json) -> "DeviceClass":
        selectors = _selectors(raw, ("spec",))
        return cls(
            name_of(raw), selectors, DeviceFilter.of(selectors), text_at(raw, "spec", "extendedResourceName"), raw
        )

    def outline(self) -> "DeviceClass":
        """Returns all that claims are judged by."""
        return self._replace(raw={})


def _kind(name: str, plural: str, view: Any, namespaced: bool = True) -> Kind[Any]:
    return Kind(name=name, group=GROUP, plural=plural, namespaced=namespaced, view=view, may_be_forbidden=True)


CLAIM: Kind[Claim] = _kind("ResourceClaim", "resourceclaims", Claim.of)
TEMPLATE: Kind[Claim] = _kind("ResourceClaimTemplate", "resourceclaimtemplates", Claim.of_template)
DEVICE_CLASS: Kind[DeviceClass] = _kind("DeviceClass", "deviceclasses", DeviceClass.of, namespaced=False)


def is_validated(raw: Json) -> bool:
    """Returns whether an API server has taken it, which may be a later one than we know.

    It sets the UID before it asks us.
    """
    return bool(text_at(raw, "metadata", "uid"))


def version_of(raw: Json) -> str:
    return text_at(raw, "apiVersion").rpartition("/")[2]


def items_at(raw: Json, path: FieldPath, most: int = MOST_ITEMS) -> Iterator[tuple[FieldPath, Json]]:
    found = value_at(raw, path)
    for index, item in enumerate(found[:most] if isinstance(found, list) else ()):
        if isinstance(item, dict):
            yield (*path, index), item


def _was_made_from_template(raw: Json) -> bool:
    """Returns whether Kubernetes made a claim from a template.

    Then it is judged once, in that template. Only a stored object has a version, so no new one can pose as such.
    """
    is_owned = any(owner.get("kind") == "Pod" for owner in mappings_at(raw, "metadata", "ownerReferences"))
    return is_owned and bool(text_at(raw, "metadata", "resourceVersion"))


def _selectors(raw: Json, holder: FieldPath, prefix: FieldPath = ()) -> tuple[Expression, ...]:
    found = ((path, text_at(selector, "cel", "expression")) for path, selector in items_at(raw, (*holder, "selectors")))
    return tuple(Expression((*prefix, *path, "cel", "expression"), text) for path, text in found if text)


def _request(path: FieldPath, raw: Json) -> Request:
    name = text_at(raw, "name")
    if alternatives := list(items_at(raw, ("firstAvailable",), _MOST_ALTERNATIVES)):
        options = (
            _option(path + own, alternative, f"{name}/{text_at(alternative, 'name')}")
            for own, alternative in alternatives
        )
        return Request(name, tuple(options))
    exactly = mapping_at(raw, "exactly")
    return Request(name, (_option((*path, "exactly"), exactly, name) if exactly else _option(path, raw, name),))


def _option(path: FieldPath, raw: Json, name: str) -> Option:
    selectors, written = _selectors(raw, (), path), raw.get("count")
    count = None if raw.get("allocationMode") == "All" else written if type(written) is int and written > 0 else 1
    return Option(path, name, text_at(raw, "deviceClassName"), selectors, count, DeviceFilter.of(selectors))
