"""Reads the devices that ResourceSlices publish. Alike ones are held once, however many nodes have them."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, TypeVar

from rpds import HashTrieMap

from webhook.api.context import Context
from webhook.api.kinds import Kind
from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.hardware.dra.cel import values
from webhook.hardware.dra.cel.values import ATTRIBUTES, CAPACITY, DeviceField, Value

GROUP = "resource.k8s.io"
Shared = TypeVar("Shared")

# Such values differ for each device, so keeping them would leave no two devices alike.
_IDENTITY = re.compile(r"(?i)uu?id|guid|serial|bus_?id|pci_?addr|mac(?:_?addr(?:ess)?)?$|ipv[46]$")


class Device(NamedTuple):
    driver: str
    published: frozenset[tuple[DeviceField, Value]]
    is_shareable: bool  # it can be allocated to several requests


Stock = tuple[Device, ...]  # in the order in which the scheduler tries them


class Slice(NamedTuple):
    node: str  # empty if its devices may be reached from several
    pool: tuple[str, str]  # the driver, and the pool's name
    generation: int
    stock: Stock

    @classmethod
    def of(cls, raw: Json) -> "Slice":
        spec = mapping_at(raw, "spec")
        driver, generation = sys.intern(text_at(spec, "driver")), dig(spec, "pool", "generation")
        devices = tuple(
            _device(driver, mapping_at(device, "basic") or device) for device in mappings_at(spec, "devices")
        )
        return cls(
            sys.intern(text_at(spec, "nodeName")),
            (driver, sys.intern(text_at(spec, "pool", "name"))),
            generation if isinstance(generation, int) else 0,
            _shared(devices),
        )


RESOURCE_SLICE = Kind(
    name="ResourceSlice", group=GROUP, plural="resourceslices", namespaced=False, view=Slice.of, may_be_forbidden=True
)


@lru_cache(maxsize=4096)
def _first_of(value: object) -> object:
    return value


def _shared(value: Shared) -> Shared:
    return _first_of(value)  # type: ignore[return-value]


def field_of(section: str, name: str, driver: str) -> DeviceField:
    domain, _, own = name.rpartition("/")
    return DeviceField(section, domain or driver, own)


def _device(driver: str, raw: Json) -> Device:
    published = frozenset(map(_shared, _published(driver, raw)))
    return _shared(Device(driver, published, raw.get("allowMultipleAllocations") is True))


def _published(driver: str, raw: Json) -> Iterator[tuple[DeviceField, Value]]:
    for name, attribute in mapping_at(raw, ATTRIBUTES).items():
        published = field_of(ATTRIBUTES, name, driver)
        yield published, None if _IDENTITY.search(published.name) else _attribute(attribute)
    for name, capacity in mapping_at(raw, CAPACITY).items():
        yield field_of(CAPACITY, name, driver), values.of_quantity(str(dig(capacity, "value")))


def _attribute(raw: object) -> Value:
    if version := text_at(raw, "version"):
        return values.of_version(version)
    for key, sort in (("string", str), ("int", int), ("bool", bool)):
        value: Value = dig(raw, key)
        if type(value) is sort:
            return value if len(str(value)) <= (18 if sort is int else values.LONGEST_VALUE) else None
    return None


class Inventory(NamedTuple):
    devices: list[Device]  # distinct
    nodes: list[Counter[Device]]  # what each sort of node can reach
    stocks: list[Stock]  # distinct

    def most_on_one_node(self, candidates: set[Device], alike_in: DeviceField | None = None) -> int | None:
        """Counts those of the devices that one node has, and that agree on a field. None if that is not known."""
        value_of = {device: dict(device.published).get(alike_in) if alike_in else "" for device in candidates}
        if None in value_of.values() or any(device.is_shareable for device in candidates):
            return None
        counts: Counter[object] = Counter()
        for number, node in enumerate(self.nodes):
            for device in candidates.intersection(node):
                counts[number, value_of[device]] += node[device]
        return max(counts.values(), default=0)


def inventory(context: Context) -> Inventory:
    slices = context.table(RESOURCE_SLICE).values()
    newest: dict[tuple[str, str], int] = {}
    for resource_slice in slices:
        newest[resource_slice.pool] = max(
            resource_slice.generation, newest.get(resource_slice.pool, resource_slice.generation)
        )
    by_node: dict[str, Counter[Stock]] = defaultdict(Counter)
    for resource_slice in slices:
        if resource_slice.generation == newest[resource_slice.pool]:  # the scheduler ignores a pool's older slices
            by_node[resource_slice.node][resource_slice.stock] += 1
    stocks = list({stock: None for on_node in by_node.values() for stock in on_node})
    everywhere = _total(frozenset(by_node.pop("", Counter()).items()))
    own = [_total(alike) for alike in dict.fromkeys(frozenset(on_node.items()) for on_node in by_node.values())]
    nodes = [total + everywhere for total in own] or [everywhere]
    return Inventory(list({device: None for node in nodes for device in node}), nodes, stocks)


def _total(stocks: frozenset[tuple[Stock, int]]) -> Counter[Device]:
    total: Counter[Device] = Counter()
    for stock, slices in stocks:
        total.update(stock * slices)
    return total


Sort = tuple[str, str]  # a device's driver, and its attribute `type`


@dataclass(frozen=True, slots=True)
class DevicesByNode:
    """Indexes the slices, so that no pod waits for all to be read. It keeps a pool's older slices too."""

    stocks: "HashTrieMap[str, tuple[Stock, ...]]" = field(default_factory=HashTrieMap)
    slices_with: "HashTrieMap[Sort, int]" = field(default_factory=HashTrieMap)

    def changed(self, put: Iterable[Slice], removed: Iterable[Slice]) -> "DevicesByNode":
        stocks, slices_with = self.stocks, self.slices_with
        for step, changed in (*((-1, old) for old in removed), *((1, new) for new in put)):
            own = Counter(stocks.get(changed.node) or ())
            own[changed.stock] += step
            stocks = stocks.insert(changed.node, tuple(own.elements())) if +own else stocks.discard(changed.node)
            for sort in set(map(sort_of, changed.stock)):
                slices_with = slices_with.insert(sort, (slices_with.get(sort) or 0) + step)
        return DevicesByNode(stocks, slices_with)

    def within_reach(self, node: str) -> Iterator[Device]:
        return (device for name in (node, "") for stock in self.stocks.get(name) or () for device in stock)


def by_node(context: Context) -> DevicesByNode:
    return context.table(RESOURCE_SLICE).indexed(DevicesByNode)


@lru_cache(maxsize=4096)
def sort_of(device: Device) -> Sort:
    written = dict(device.published).get(field_of(ATTRIBUTES, "type", device.driver))
    return device.driver, written if isinstance(written, str) else ""
