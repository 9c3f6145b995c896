"""Chooses the resources of a container that we inject.

It names the same requests and limits as a container that the pod already has, and never more of any. That keeps the
pod's QoS class, its quota use, and every maximum and ratio. Within that it asks for little, because an init
container cannot be resized, and would hold a shrunk pod's quota at the old amount.
"""

from fractions import Fraction
from functools import lru_cache

from msgspec import Struct

from webhook.fields import Json
from webhook.kube import quantity
from webhook.kube.limit_ranges import UNBOUNDED, Bounds, LimitRange
from webhook.kube.pods import Resources
from webhook.kube.quantity import Quantity

_ENOUGH = {"cpu": Fraction(1, 10), "memory": Fraction(32 * 2**20), "ephemeral-storage": Fraction(16 * 2**20)}
_ALWAYS = ("cpu", "memory")
_MILLICPU = Fraction(1, 1000)


class Size(Struct, frozen=True):
    resources: Json
    harmless: bool  # if not, a LimitRange forces whole CPUs or a device on it


def beside(served: Resources, limit_range: LimitRange | None) -> Size:
    bounded = limit_range.container if limit_range else {}
    limits, requests, harmless = {}, {}, True
    for name in dict.fromkeys((*_ALWAYS, *bounded)) if bounded else _ALWAYS:
        bounds = bounded.get(name, UNBOUNDED) if limit_range else None
        request, limit, fine = _amounts(name, served.requests.get(name), served.limits.get(name), bounds)
        harmless = harmless and fine
        if limit is not None:
            limits[name] = limit
        if request is not None:
            requests[name] = request
    resources: Json = {"limits": limits} if limits else {}
    if requests:
        resources["requests"] = requests
    return Size(resources, harmless)


def is_guaranteed(resources: Resources) -> bool:
    def is_fixed(name: str) -> bool:
        limit = quantity.parse(resources.limits.get(name, 0))
        return bool(limit) and quantity.parse(resources.requests.get(name, resources.limits[name])) == limit

    return is_fixed("cpu") and is_fixed("memory")


@lru_cache(maxsize=256)  # arithmetic on fractions is slow
def _amounts(
    name: str, written_request: Quantity | None, written_limit: Quantity | None, bounds: Bounds | None
) -> tuple[str | None, str | None, bool]:
    """Returns a request, a limit, and whether they are harmless.

    With unknown `bounds`, only the served amounts are safe.
    """
    served_request, served_limit = defaulted(written_request, written_limit, bounds or UNBOUNDED)
    request, limit, harmless = served_request, served_limit, True
    if bounds:
        enough = max(_ENOUGH.get(name, Fraction(0)), bounds.least or Fraction(0))
        if name in _ENOUGH or not (enough or bounds.ratio):
            request, limit = (None if amount is None else min(amount, enough) for amount in (request, limit))
        else:
            harmless = False
    # The kubelet's static policy would pin whole CPUs first, and might then refuse the pod's own.
    if name == "cpu" and served_request and request and request == limit and request.denominator == 1:
        if bounds is None:
            request = limit = request - _MILLICPU
        elif served_request > request:
            request = limit = request + _MILLICPU
        else:
            harmless = False
    return _text(request), _text(limit), harmless


def defaulted(
    request: Quantity | None, limit: Quantity | None, bounds: Bounds
) -> tuple[Fraction | None, Fraction | None]:
    """Fills in the defaults, which a pod arrives with, but a file or a template does not."""
    written = limit if request is None else request
    return (
        bounds.default_request if written is None else quantity.parse(written),
        bounds.default_limit if limit is None else quantity.parse(limit),
    )


def _text(amount: Fraction | None) -> str | None:
    return None if amount is None else quantity.text(amount)
