"""Tells whether the scheduler could allocate a claim, if no device were taken."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from webhook.api import nodes
from webhook.api.context import Context
from webhook.api.findings import Cause, Finding, error, error_if, warning
from webhook.features.dra import selection, unsatisfiable
from webhook.fields import FieldPath, Json, mappings_at, text_at, value_at
from webhook.hardware.dra import device_classes, devices, nvidia
from webhook.hardware.dra.cel.values import ATTRIBUTES, DeviceField
from webhook.hardware.dra.claims import Claim, DeviceFilter, Option, Request
from webhook.hardware.dra.devices import Device, Stock
from webhook.hardware.dra.matching import Matcher, SelectorResult
from webhook.text import plural, quote, suggest

MOST_DEVICES = 32  # AllocationResultsMaxSize

TOO_MANY = error(
    id="dra-count-limit",
    summary=f"A claim asks for more than {MOST_DEVICES} devices",
    why="The API server accepts it, and the scheduler fails on it whatever the hardware.",
    fix="split it into several claims",
)
NOT_ON_ONE_NODE = warning(
    id="dra-count-unavailable",
    summary="No known node has as many devices as a claim asks for",
    why="One node serves the whole claim, so the pod stays Pending until a larger one appears. Nothing is said "
    "where an autoscaler may bring one.",
    fix="ask for fewer, or spread the work over several pods",
)
CONSTRAINT = warning(
    id="dra-constraint-unmet",
    summary="A claim's devices cannot agree on the attribute that it matches",
    why="A device without the attribute is never chosen, and the scheduler says only that it cannot allocate.",
    fix="name an attribute that the devices publish, with its domain",
)


class Candidates(NamedTuple):
    """Holds the devices that may suit one option, and what keeps it from being met."""

    candidates: set[Device] | None = None  # that may suit it; None if no device of its class is known
    obstacle: Finding | None = None


def check_limit(claim: Claim) -> Iterator[Finding]:
    total = 0
    for request in claim.requests:
        least = min(request.options, key=lambda option: option.amount or 1)
        total += least.amount or 1
        if total > MOST_DEVICES:
            message = f"this makes {total} devices, and a claim holds at most {MOST_DEVICES}"
            yield TOO_MANY.at((*least.path, "count"), message)
            return


def _meets_first(stock: Stock, failing: set[Device], suiting: set[Device], amount: int) -> bool:
    """Returns whether the scheduler comes to a failing device before it has enough, at which point it stops."""
    telling = (device for device in stock if device in failing or device in suiting)
    return not failing.isdisjoint(islice(telling, amount))


class Allocator:
    def __init__(self, claim: Claim, context: Context, matcher: Matcher) -> None:
        self._claim, self._context, self._matcher = claim, context, matcher
        self._inventory = context.derived(devices.inventory)
        self._candidates: dict[Option, set[Device]] = {}  # of the requests that have no alternatives

    def findings(self) -> list[Finding]:
        found = [finding for request in self._claim.requests for finding in self._request(request)]
        return found or list(self._constraints()) or list(self._together())

    def _request(self, request: Request) -> Iterator[Finding]:
        """Checks a request as the scheduler does, which tries alternatives in order until one is met or fails."""
        is_only, obstacles = len(request.options) == 1, []
        for option in request.options:
            candidates, obstacle = self._candidates_of(option, is_only)
            if is_only and candidates:
                self._candidates[option] = candidates
            if obstacle is None and candidates:
                return
            if obstacle and obstacle.rule == selection.FAILS.id:
                yield obstacle if is_only else obstacle.as_warning()
                return
            obstacles.append(obstacle)
        if all(obstacles):
            yield from (obstacle if is_only else obstacle.as_warning() for obstacle in obstacles if obstacle)

    def _candidates_of(self, option: Option, is_only: bool) -> Candidates:
        matcher, device_class = self._matcher, device_classes.find(option.class_name, self._context)
        device_filter = device_class.device_filter if device_class else DeviceFilter()
        stock = nvidia.CLASSES.get(option.class_name)
        cause = Cause.OWN if stock and stock.device_filter == device_filter else Cause.DISAGREEMENT
        anywhere = selection.on_any_hardware(option.selectors, device_filter, matcher, cause)
        known = [device for device in self._inventory.devices if device_filter.driver in ("", device.driver)]
        if not (device_class and known):
            return Candidates(obstacle=anywhere)
        if not is_only:  # if another clause is false first, there is no error and the next alternative is tried
            anywhere = None
        admitted = matcher.select(device_class.selectors, known, ())
        if not admitted.possible:
            # A class that fails is told so itself. One that names no driver may be for hardware that we do not see.
            empty = self._empty_class(option, device_filter) if device_filter.driver and not admitted.failing else None
            return Candidates(obstacle=anywhere or empty)
        selected = matcher.select(option.selectors, admitted.passed, admitted.doubtful)
        has_own_obstacle = selected.failing or selected.emptied
        if anywhere and not selected.passed and (anywhere.is_error or not has_own_obstacle):
            return Candidates(obstacle=anywhere)
        candidates = set(selected.possible)
        selected = self._without_unreached_failure(selected, candidates, option.amount)
        obstacle = selection.on_known_devices(selected, matcher) or self._too_few(option, candidates)
        return Candidates(candidates, obstacle)

    def _without_unreached_failure(
        self, selected: SelectorResult, candidates: set[Device], amount: int | None
    ) -> SelectorResult:
        """Forgets that a selector fails on some devices, if the scheduler has enough before it comes to them."""
        if not (selected.failing and amount and candidates):
            return selected
        failing = set(selected.failing.devices)
        stocks = self._inventory.stocks if self._affords_a_walk() else []
        if any(_meets_first(stock, failing, candidates, amount) for stock in stocks):
            return selected
        return selected._replace(failing=None)

    def _empty_class(self, option: Option, device_filter: DeviceFilter) -> Finding:
        message = f"no known device of {quote(device_filter.driver)} is in the class {quote(option.class_name)}"
        help = None
        if device_filter in (DeviceFilter(nvidia.DRIVER, "gpu"), DeviceFilter(nvidia.DRIVER, "mig")):
            help = "a GPU is offered either whole or, in MIG mode, as the instances that it has"
        path = (*option.path, "deviceClassName")
        return selection.NO_MATCH.at(path, message, help, error_if(False), cause=Cause.DISAGREEMENT)

    def _affords_a_walk(self) -> bool:
        return self._matcher.affords(1000 * sum(map(len, self._inventory.nodes)))

    def _most(self, candidates: set[Device], alike_in: DeviceField | None = None) -> int | None:
        """Counts them on one node. None if that is not known, as where a larger node may come."""
        if nodes.is_autoscaled(self._context) or not self._affords_a_walk():
            return None
        return self._inventory.most_on_one_node(candidates, alike_in)

    def _too_few(self, option: Option, candidates: set[Device]) -> Finding | None:
        most = self._most(candidates) if (option.amount or 1) > 1 else None
        if most is None or most >= (option.amount or 1):
            return None
        message = f"`count` is {option.amount}, but no known node has more than {plural(most, 'such device')}"
        return NOT_ON_ONE_NODE.at((*option.path, "count"), message, cause=Cause.DISAGREEMENT)

    def _may_overlap(self) -> bool:
        """Returns whether a request has admin access, with which it can have a device that another has too."""
        return any(value_at(self._claim.raw, (*option.path, "adminAccess")) for option in self._claim.options)

    def _together(self) -> Iterator[Finding]:
        wanted = sum(option.amount or 1 for option in self._candidates)
        most = self._most(set().union(*self._candidates.values())) if len(self._candidates) > 1 else None
        if most is not None and most < wanted and not self._may_overlap():
            message = f"the requests need {wanted} devices together, but no known node has more than {most} for them"
            yield NOT_ON_ONE_NODE.at((*self._claim.path, "requests"), message, cause=Cause.DISAGREEMENT)

    def _constraints(self) -> Iterator[Finding]:
        for path, constraint in self._claim.items("constraints"):
            name = text_at(constraint, "matchAttribute")
            options = [option for option in self._claim.named_by(constraint) if "/" not in option.name]
            is_derived = any(name == own.get("name") for option in options for own in self._derived_attributes(option))
            if (
                "/" in name
                and not is_derived
                and (finding := self._constraint((*path, "matchAttribute"), name, options))
            ):
                yield finding

    def _derived_attributes(self, option: Option) -> list[Json]:
        """Lists the attributes that a request itself defines, as it may from Kubernetes 1.37."""
        return mappings_at(value_at(self._claim.raw, option.path), "derivedAttributes")

    def _constraint(self, path: FieldPath, name: str, options: list[Option]) -> Finding | None:
        field = devices.field_of(ATTRIBUTES, name, "")
        having: set[Device] = set()
        for option in options:
            lack = f"request {quote(option.name)} has no device with the attribute {quote(name)}"
            if option not in self._candidates:
                if reason := unsatisfiable.lacks_attribute(field, device_classes.filter_of(option, self._context)):
                    return CONSTRAINT.at(path, f"{lack}: {reason.problem}", cause=Cause.DISAGREEMENT)
                continue
            candidates = self._candidates[option]
            if not self._matcher.affords(1000 * len(candidates)):
                return None
            own = {device for device in candidates if field in dict(device.published)}
            if not own:
                fields = {
                    attribute
                    for device in candidates
                    for attribute, _ in device.published
                    if attribute.section == ATTRIBUTES
                }
                names = sorted(f"{attribute.domain}/{attribute.name}" for attribute in fields)
                return CONSTRAINT.at(path, lack, suggest(name, names, "they have"), cause=Cause.DISAGREEMENT)
            having |= own
        wanted = sum(option.amount or 1 for option in options if option in self._candidates)
        most = self._most(having, field) if wanted > 1 else None
        if most is None or most >= wanted or self._may_overlap():
            return None
        message = f"no known node has more than {most} of the {wanted} devices with the same {quote(name)}"
        return CONSTRAINT.at(path, message, "ask for fewer, or drop the constraint", cause=Cause.DISAGREEMENT)
