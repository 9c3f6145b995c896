"""Models the scheduler's filter DynamicResources, as far as a driver, a type and a count tell.

It evaluates no selector.
"""

from collections.abc import Iterator

from webhook.api.context import Context
from webhook.hardware.dra import device_classes, devices, references
from webhook.hardware.dra.claims import DeviceFilter, Option
from webhook.hardware.dra.devices import Sort
from webhook.model.nodes import NodeInfo
from webhook.model.reasons import Reason
from webhook.model.requests import PodRequest
from webhook.text import quote

NAME = "DynamicResources"


def claims(request: PodRequest, node: NodeInfo, context: Context) -> Iterator[Reason]:
    for entry, claim in references.resolved(request.pod, context):
        requests = claim.requests if claim and not claim.is_allocated else ()
        if any(own.options and all(_lacks(option, node, context) for option in own.options) for own in requests):
            yield Reason(NAME, f"has too few devices for the claim {quote(entry.name)}", entry.target_path)
        else:
            yield Reason(NAME, f"may have no device for the claim {quote(entry.name)}", entry.target_path, False)


def _lacks(option: Option, node: NodeInfo, context: Context) -> bool:
    """Says whether this node surely cannot meet it, while another may. If none can, the claim itself is told so."""
    wanted, index = device_classes.filter_of(option, context), devices.by_node(context)
    if not any(count and _suits(sort, wanted) for sort, count in index.slices_with.items()):
        return False
    own = [device for device in index.within_reach(node.name) if _suits(devices.sort_of(device), wanted)]
    amount = option.amount or 1
    if len(own) >= amount or any(device.is_shareable for device in own):
        return False
    if not own:
        return True
    inventory = context.derived(devices.inventory)
    suiting = {device for device in inventory.devices if _suits(devices.sort_of(device), wanted)}
    return amount <= (inventory.most_on_one_node(suiting) or amount)


def _suits(sort: Sort, wanted: DeviceFilter) -> bool:
    driver, type = sort
    return driver == wanted.driver and (not type or wanted.type in ("", type))
