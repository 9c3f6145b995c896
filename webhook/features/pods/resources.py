"""Amounts of GPUs and pools: what the API server allows, and what nodes offer."""

from collections.abc import Collection, Iterator

from webhook.api.context import Context
from webhook.api.findings import Finding, error, warning
from webhook.features.nvidia.operator import names
from webhook.fields import FieldPath
from webhook.kube import quantity
from webhook.kube.pods import Container, Pod
from webhook.kube.quantity import Quantity
from webhook.text import quote, suggest

AMOUNT = error(
    id="resource-amount",
    summary="A GPU or pool amount is not a whole number",
    why="Extended resources cannot be divided. A shared pool counts thousandths of a CPU, so half a CPU is `500`.",
    fix="write a whole number; to split a GPU, use MIG or sharing",
)
NAME = error(
    id="resource-name",
    summary="A GPU or pool resource has an illegal name",
    why="The API server refuses it. A MIG profile's `+` is written as `.` in its resource name.",
    fix="use at most 63 letters, digits and `-_.` after the slash, ending in a letter or digit",
)
REQUEST = error(
    id="resource-request-limit",
    summary="A GPU or pool request has no equal limit",
    why="The API server refuses an extended resource whose request differs from its limit. A limit alone is fine.",
    fix="put the amount under `limits`",
)
NOT_OFFERED = warning(
    id="resource-not-offered",
    summary="No known node offers what a pod requests",
    why="The pod stays Pending until such a node appears, which an autoscaler may yet see to.",
    fix="request a resource that the nodes have, or add such a node",
)

_OFFERED = (names.GPU, names.MIG_PREFIX, *names.POOL_PREFIXES)


def check_amounts(pod: Pod) -> Iterator[Finding]:
    for path, container in pod.all_containers():
        limits = container.resources.limits
        for name, limit in limits.items():
            if not names.is_hardware(name):
                continue
            if not names.is_legal(name):
                meant = name.replace("+", ".")
                help = f"did you mean {quote(meant)}?" if names.is_legal(meant) else None
                yield NAME.at((*path, "resources", "limits", name), f"{quote(name)} is no legal resource name", help)
            elif quantity.whole(limit) is None:
                yield _amount((*path, "resources", "limits", name), container, name, limit)
        for name, request in container.resources.requests.items():
            if not names.is_hardware(name) or (name in limits and quantity.whole(limits[name]) is None):
                continue
            if name not in limits or quantity.whole(request) != quantity.whole(limits[name]):
                but = f"its limit is {quote(limits[name])}" if name in limits else "has no limit for it"
                message = f"container {quote(container.name)} requests {quote(request)} of {quote(name)}, but {but}"
                yield REQUEST.at((*path, "resources", "requests", name), message)


def _amount(path: FieldPath, container: Container, name: str, written: Quantity) -> Finding:
    amount = quantity.parse(written)
    help = None
    if name.startswith(names.SHARED_PREFIX) and amount and amount > 0:
        help = f"a shared pool counts thousandths of a CPU: write `{round(amount * 1000)}`"
    message = f"container {quote(container.name)} asks for {quote(written)} of {quote(name)}, which is no whole number"
    return AMOUNT.at(path, message, help)


def check_offers(pod: Pod, context: Context, reported: Collection[FieldPath]) -> Iterator[Finding]:
    """`reported` holds the requests that another rule has already explained."""
    offers = context.fleet.offers
    if offers is None:
        return
    places: dict[str, list[FieldPath]] = {}
    for path, container in pod.all_containers():
        for name in container.amounts(_OFFERED):
            places.setdefault(name, []).append((*path, "resources", "limits", name))
    for name, amount in pod.totals(lambda container: container.amounts(_OFFERED)).items():
        if not (names.is_hardware(name) and names.is_legal(name)) or any(place in reported for place in places[name]):
            continue
        if name not in offers:
            alike = [each for each in offers if each.partition("/")[0] == name.partition("/")[0]]
            message = f"no known node offers {quote(name)}, so the pod stays Pending"
            yield NOT_OFFERED.at(places[name][0], message, suggest(name, alike, "the nodes offer"))
        elif amount > (most := max(offers[name].values())):
            message = f"the pod asks for {amount} of {quote(name)}, but no known node has more than {most}"
            yield NOT_OFFERED.at(places[name][0], message, f"ask for at most {most} in one pod")
