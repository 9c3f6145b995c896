"""Holds the checks of claims, templates and classes. At admission these run in a worker, never on the event loop."""

from collections.abc import Iterator

from webhook.api.checks import Check, check
from webhook.api.context import Context
from webhook.api.findings import Cause, Finding, error_if
from webhook.features.dra import allocation, classes, configs, layout, selection
from webhook.features.dra.configs import DeviceConfig
from webhook.hardware.dra import device_classes, devices, nvidia
from webhook.hardware.dra.claims import CLAIM, DEVICE_CLASS, TEMPLATE, Claim, DeviceClass, is_validated, items_at
from webhook.hardware.dra.matching import Failing, Matcher
from webhook.text import quote

_OF_SELECTORS = (selection.INVALID, selection.FAILS, selection.NO_MATCH)
_OF_CLAIMS = (
    *(layout.INVALID, classes.UNKNOWN, allocation.TOO_MANY, allocation.NOT_ON_ONE_NODE, allocation.CONSTRAINT),
    *_OF_SELECTORS,
    *configs.RULES,
)
# A spec cannot change, and what Kubernetes makes of a template was judged in that template.
_IS_NEW = """(oldObject == null && !request.userInfo.username.matches(
  '^system:(kube-scheduler|kube-controller-manager|serviceaccount:kube-system:resource-claim-controller)$'))"""


def findings_of(claim: Claim, context: Context) -> Iterator[Finding]:
    if not claim.raw:
        return
    matcher = Matcher()
    if not is_validated(claim.raw):
        yield from layout.check(claim)
        yield from selection.refused((selector for option in claim.options for selector in option.selectors), matcher)
    yield from classes.check_names(claim, context)
    yield from list(allocation.check_limit(claim)) or allocation.Allocator(claim, context, matcher).findings()
    device_filters = {option.name: device_classes.filter_of(option, context) for option in claim.options}
    written = [
        DeviceConfig(path, raw, {option.name: device_filters[option.name] for option in claim.named_by(raw)})
        for path, raw in claim.items("config")
    ]
    is_stock = all(option.class_name in nvidia.CLASSES for option in claim.options)
    yield from configs.check(written, Cause.OWN if is_stock else Cause.DISAGREEMENT)


check_claim = Check(findings_of, on=CLAIM, rules=_OF_CLAIMS, when=_IS_NEW)
check_template = Check(findings_of, on=TEMPLATE, rules=_OF_CLAIMS, when=_IS_NEW)


@check(on=DEVICE_CLASS, rules=[*_OF_SELECTORS, *configs.RULES])
def check_class(device_class: DeviceClass, context: Context) -> Iterator[Finding]:
    matcher = Matcher()
    if not is_validated(device_class.raw):
        yield from selection.refused(device_class.selectors, matcher)
    if finding := fault_of_selectors(device_class, context, matcher):
        yield finding
    written = items_at(device_class.raw, ("spec", "config"))
    yield from configs.check(
        [DeviceConfig(*entry, {device_class.name: device_class.device_filter}) for entry in written], Cause.OWN
    )


def fault_of_selectors(device_class: DeviceClass, context: Context, matcher: Matcher) -> Finding | None:
    """Finds the fault of a class's selectors.

    To admit no known device is none: a chart brings classes for hardware that a cluster may lack.
    """
    known = context.derived(devices.inventory).devices
    selected = matcher.select(device_class.selectors, known, ())
    anywhere = None
    if not selected.passed:
        anywhere = selection.on_any_hardware(device_class.selectors, device_class.device_filter, matcher, Cause.OWN)
    known_drivers = {device.driver for device in known}
    if selected.failing and not (anywhere and anywhere.is_error):
        return _failure(selected.failing, device_class.device_filter.driver, known_drivers, matcher)
    return _misspelt_driver(device_class, known_drivers) or anywhere


def _failure(failing: Failing, named_driver: str, known_drivers: set[str], matcher: Matcher) -> Finding:
    selector = matcher.compiled(failing.expression.text)
    domains = {field.domain for field in getattr(selector, "fields", ())}
    own = named_driver or min(domains & known_drivers, default="")
    is_foreign = own and all(device.driver != own for device in failing.devices)
    help = f"a class sees every driver's devices, so begin with `device.driver == '{own}' &&`"
    return selection.failure(failing, matcher, help if is_foreign else None)


def _misspelt_driver(device_class: DeviceClass, known_drivers: set[str]) -> Finding | None:
    driver, selectors = device_class.device_filter.driver, device_class.selectors
    drivers = {nvidia.DRIVER, nvidia.DOMAIN_DRIVER, *known_drivers}
    if not driver or driver in drivers:
        return None
    meant = classes.near_miss(driver, sorted(drivers))
    if not meant:
        return None
    path = next((selector.path for selector in selectors if driver in selector.text), selectors[0].path)
    message, help = f"no known driver is named {quote(driver)}", f"did you mean {quote(meant)}?"
    return selection.NO_MATCH.at(path, message, help, error_if(False), cause=Cause.DISAGREEMENT)
