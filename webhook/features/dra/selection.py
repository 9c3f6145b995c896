"""Says what is wrong with the selectors of a class or a request: which clause, and what the devices have instead."""

from collections.abc import Iterable, Iterator, Sequence

from webhook.api.findings import Cause, Finding, Help, error, error_if
from webhook.features.dra import unsatisfiable
from webhook.hardware.dra import nvidia
from webhook.hardware.dra.cel import clauses, selectors, values
from webhook.hardware.dra.cel.selectors import Refusal, Selector
from webhook.hardware.dra.cel.values import DeviceField
from webhook.hardware.dra.claims import DeviceFilter, Expression
from webhook.hardware.dra.devices import Device
from webhook.hardware.dra.matching import Failing, Matcher, SelectorResult
from webhook.text import listing, quote, suggest

INVALID = error(
    id="dra-selector-invalid",
    summary="A device selector does not compile",
    why="The API server refuses it. Quantities and versions have methods in place of `<` and `>`.",
    fix="correct the CEL expression",
    in_fragments=True,
)
FAILS = error(
    id="dra-selector-fails",
    summary="A device selector ends in an error",
    why="The API server accepts it. An error on one device ends the scheduler's whole attempt, so the pod stays "
    "Pending with `SchedulerError`. This is a warning unless it fails on any hardware.",
    fix="read only what the devices publish, or guard the attribute with `has(...) &&`",
)
NO_MATCH = error(
    id="dra-selector-no-match",
    summary="No device satisfies a request",
    why='The pod stays Pending, and the scheduler says only "cannot allocate all claims". This is a warning where a '
    "node that joins later could have such a device.",
    fix="compare with `kubectl get resourceslices -o yaml`",
)


def refused(expressions: Iterable[Expression], matcher: Matcher) -> Iterator[Finding]:
    for path, text in expressions:
        if isinstance(refusal := matcher.compiled(text), Refusal):
            is_misplaced = any(field.name == refusal.new_field for field in nvidia.FIELDS)
            message = f"the API server refuses this selector: {refusal.problem}"
            yield INVALID.at(path, message, refusal.help, error_if(is_misplaced or not refusal.new_field))


def on_any_hardware(
    expressions: Iterable[Expression], device_filter: DeviceFilter, matcher: Matcher, cause: Cause
) -> Finding | None:
    """Finds what is wrong with selectors whatever the hardware.

    `cause` is that of a finding which rests on `device_filter`.
    """
    for path, text in expressions:
        selector = matcher.compiled(text)
        if isinstance(selector, Selector) and (reason := unsatisfiable.reason(selector.root, device_filter)):
            rule, verb = (FAILS, "fails, and can match no device") if reason.fails else (NO_MATCH, "is never true")
            message, severity = f"this selector {verb}: {reason.problem}", error_if(reason.is_certain)
            return rule.at(path, message, reason.help, severity, cause=Cause.OWN if reason.is_literal else cause)
    return None


def on_known_devices(selector_result: SelectorResult, matcher: Matcher) -> Finding | None:
    if selector_result.failing:
        return failure(selector_result.failing, matcher)
    return _no_match(*selector_result.emptied, matcher) if selector_result.emptied else None


def failure(failing: Failing, matcher: Matcher, help: Help = None) -> Finding:
    (path, text), (problem, key), devices = failing
    parts = (clause for clause in clauses.of(text) if matcher.outcome(clause, devices[0]) == failing.failure)
    clause = next(parts, text)
    fields = _fields_of(clause, matcher)
    drivers = listing(sorted({device.driver for device in devices}))
    message = f"{_quoted(clause)} fails on devices of {drivers}: {problem}"
    if key:
        help = help or _help_for_key(key, fields, devices)
    elif any(values.sort_of(value) == "version" for field in fields for value in _values(field, devices)):
        help = help or selectors.VERSION_HELP
    return FAILS.at(path, message, help or _having(fields, devices), error_if(False), cause=Cause.DISAGREEMENT)


def _no_match(expression: Expression, devices: list[Device], matcher: Matcher) -> Finding:
    """Names the first clause after which no device is left."""
    parts = [Expression(expression.path, clause) for clause in clauses.of(expression.text)]
    (_, clause), left = matcher.select(parts, devices, ()).emptied or (expression, devices)
    which = "known device of the class" + (" that passes the clauses before it" if len(left) < len(devices) else "")
    help = _having(_fields_of(clause, matcher), left)
    message = f"{_quoted(clause)} is true of no {which}"
    return NO_MATCH.at(expression.path, message, help, error_if(False), cause=Cause.DISAGREEMENT)


def _quoted(clause: str) -> str:
    """Quotes a clause without the start that every clause has, which would leave no room for the rest."""
    for section in (values.ATTRIBUTES, values.CAPACITY):
        head, found, rest = clause.partition(f"device.{section}[")
        if found and not head and "]." in rest:
            return quote(rest.partition("].")[2])
    return quote(clause)


def _fields_of(clause: str, matcher: Matcher) -> list[DeviceField]:
    selector = matcher.compiled(clause)
    return list(selector.fields) if isinstance(selector, Selector) else []


def _values(field: DeviceField, devices: Iterable[Device]) -> set[values.Value]:
    return {value for device in devices for own, value in device.published if own == field and value is not None}


def _having(fields: Sequence[DeviceField], devices: Sequence[Device]) -> str | None:
    told = []
    for field in fields[:2]:
        if found := _values(field, devices):
            sort = min(map(values.sort_of, found))
            shown = listing(sorted(map(values.shown, found)))
            told.append(f"{quote(field.name)} {shown}" + ("" if sort in ("text", "quantity") else f" (a {sort})"))
    return f"the devices have {' and '.join(told)}" if told else None


def _help_for_key(key: str, fields: Sequence[DeviceField], devices: Sequence[Device]) -> Help:
    published = sorted({field for device in devices for field, _ in device.published})
    if meant := next((known for known in published if known.name == key and known not in fields), None):
        return f"write {quote(unsatisfiable.spelt(meant))}"
    return suggest(key, list({known.name: None for known in published}), "they have")
