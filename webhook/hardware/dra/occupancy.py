"""Models the scheduler's filter DynamicResources on a cluster as it is: with selectors, and with what claims hold."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from webhook.fields import FieldPath, Json, dig, mapping_at, mappings_at, text_at, value_at
from webhook.hardware.dra.claims import Claim, DeviceClass, Option
from webhook.hardware.dra.devices import Device, Slice
from webhook.hardware.dra.matching import Matcher
from webhook.hardware.dra.node_filter import NAME
from webhook.model import selectors
from webhook.model.nodes import NodeInfo
from webhook.model.reasons import Reason
from webhook.text import plural, quote

_DeviceId = tuple[str, str, str]  # its driver, pool and name
# With these, a device that looks free may still not be had.
_UNMODELLED = ("consumesCounters", "taints", "nodeName", "nodeSelector", "bindingConditions")


class Published(NamedTuple):
    id: _DeviceId
    device: Device
    is_plain: bool


class Supply(NamedTuple):
    """Holds what one node has for one way of meeting a request."""

    option: Option
    suiting: list[Published]  # surely or perhaps
    free: list[Published]
    is_sure: bool

    @property
    def needed(self) -> int:
        return self.option.amount or max(1, len(self.suiting))

    @property
    def is_short(self) -> bool:
        return len(self.free) < self.needed and not any(one.device.is_shareable for one in self.free)


class Occupancy:
    def __init__(
        self, slices: Sequence[Json], classes: Sequence[Json], claims: Sequence[Json], knows_all: bool
    ) -> None:
        self._classes = {found.name: found for found in map(DeviceClass.of, classes)}
        self._knows_all_claims, self._matcher = knows_all, Matcher()
        self._by_node: dict[str, list[Published]] = defaultdict(list)
        self._selected: dict[Option, Mapping[Device, bool]] = {}
        views = [(Slice.of(raw), mapping_at(raw, "spec")) for raw in slices]
        newest = dict(sorted((view.pool, view.generation) for view, _ in views))
        for view, spec in views:
            for raw, device in zip(mappings_at(spec, "devices"), view.stock, strict=True):
                is_plain = not (spec.get("nodeSelector") or any(map(raw.get, _UNMODELLED)))
                if view.generation == newest[view.pool]:
                    node = view.node or text_at(raw, "nodeName")
                    self._by_node[node].append(Published((*view.pool, text_at(raw, "name")), device, is_plain))
        self.holders: dict[_DeviceId, Json] = {
            (text_at(result, "driver"), text_at(result, "pool"), text_at(result, "device")): claim
            for claim in claims
            for result in mappings_at(claim, "status", "allocation", "devices", "results")
            if not (result.get("adminAccess") or result.get("shareID"))
        }

    def reasons(self, raw: Json, path: FieldPath, node: NodeInfo) -> Iterator[Reason]:
        """Says what keeps a claim from a node."""
        claim = Claim.of(raw)
        if claim.is_allocated:
            terms = selectors.of_terms(dig(raw, "status", "allocation", "nodeSelector"))
            if selectors.unmet_of_nearest(terms, node):
                yield Reason(NAME, f"is not where the claim {quote(claim.name)} is allocated", path)
            return
        by_request = self.supplies(raw, node)
        if short := self.shortage(raw, node):
            has = f"{len(short.free)} of {plural(len(short.suiting), 'device')} free" if short.suiting else "no device"
            text = f"has {has} for the request {quote(short.option.name)}, which needs {short.needed}"
            yield Reason(NAME, text, path)
            return
        firsts = [next(one for one in supplies if not one.is_short) for supplies in by_request]
        free = [one for supply in firsts for one in supply.free]
        has_choices = any(len(supplies) > 1 for supplies in by_request)
        is_exclusive = not (
            has_choices or any(one.device.is_shareable for one in free) or _has_admin_access(raw, claim)
        )
        # Kubernetes 1.34 refuses some nodes that have an alternative for all devices, or one after that.
        is_erratic = any(one.option.amount is None for supplies in by_request if supplies[1:] for one in supplies)
        if is_exclusive and len(set(free)) < sum(supply.needed for supply in firsts):
            yield Reason(NAME, f"has too few free devices for all requests of {quote(claim.name)} together", path)
        elif (
            len(set(free)) < len(free)
            or dig(raw, "spec", "devices", "constraints")
            or is_erratic
            or not all(one.is_sure for one in firsts)
        ):
            yield Reason(NAME, f"may have no free device for the claim {quote(claim.name)}", path, is_certain=False)

    def shortage(self, raw: Json, node: NodeInfo) -> Supply | None:
        """Finds a request that no alternative can meet there, and gives the one that comes nearest."""
        if dig(raw, "status", "allocation"):
            return None
        unmet = (supplies for supplies in self.supplies(raw, node) if all(one.is_short for one in supplies))
        return max(next(unmet, ()), key=lambda supply: bool(supply.suiting), default=None)

    def supplies(self, raw: Json, node: NodeInfo) -> list[list[Supply]]:
        return [[self._supply(raw, option, node) for option in request.options] for request in Claim.of(raw).requests]

    def _supply(self, raw: Json, option: Option, node: NodeInfo) -> Supply:
        is_sure_of = self._select(option)
        suiting = [one for name in (node.name, "") for one in self._by_node.get(name, ()) if one.device in is_sure_of]
        is_admin = value_at(raw, (*option.path, "adminAccess"))
        free = [one for one in suiting if is_admin or one.id not in self.holders]
        if option.amount is None:  # it must have all that suit, and a doubtful one may not be among them
            suiting = [one for one in suiting if is_sure_of[one.device] or one in free]
        is_plain = all(one.is_plain and is_sure_of[one.device] and not one.device.is_shareable for one in free)
        return Supply(
            option, suiting, free, self._knows_all_claims and is_plain and not value_at(raw, (*option.path, "capacity"))
        )

    def _select(self, option: Option) -> Mapping[Device, bool]:
        """Finds the devices that may suit, each with whether it surely does."""
        if option not in self._selected:
            device_class = self._classes.get(option.class_name)
            devices = list({one.device: None for on_node in self._by_node.values() for one in on_node})
            expressions = (*device_class.selectors, *option.selectors) if device_class else ()
            result = self._matcher.select(expressions, devices if device_class else (), ())
            self._selected[option] = dict.fromkeys(result.doubtful, False) | dict.fromkeys(
                result.passed, not result.failing
            )
        return self._selected[option]


def _has_admin_access(raw: Json, claim: Claim) -> bool:
    return any(value_at(raw, (*option.path, "adminAccess")) for option in claim.options)
