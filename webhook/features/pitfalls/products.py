"""Pods that choose their card by the label `nvidia.com/gpu.product`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.features.pitfalls import gpu_containers
from webhook.hardware.nvidia import supply
from webhook.hardware.nvidia.mig import gpus, profiles
from webhook.hardware.nvidia.names import DOMAIN, MIG_PREFIX
from webhook.hardware.nvidia.sharing import selected
from webhook.kube import scheduling
from webhook.kube.pods import Pod
from webhook.text import listing, quote, suggest

SELECTOR = warning(
    id="gpu-product-selector",
    summary="A pod selects a GPU product that no node is labelled with, or that lacks its MIG profile",
    why="Time-slicing appends `-SHARED` to `nvidia.com/gpu.product`, and the MIG strategy `single` appends the "
    "profile, so a selector that used to match no longer does. A product that is simply not among the known nodes is "
    "not reported, since an autoscaler may add it.",
    fix="select the label that the nodes have, and request what they offer",
)

_LABEL = f"{DOMAIN}gpu.product"
_SHARED = "-SHARED"
_WITHOUT_MIG = re.compile(r"(?:^|-)(?:T4|P100|V100S?|L4|L40S?|A10G?|A16|A40|GeForce)(?:-|$)")


@check(on=POD, rules=[SELECTOR])
def check_selector(pod: Pod, context: Context) -> Iterator[Finding]:
    spec = pod.raw["spec"]
    wanted = scheduling.values_wanted(spec, _LABEL) if _LABEL in pod.spec.node_selector or "affinity" in spec else ()
    if not wanted:
        return
    place, products = wanted[0][0], [value for _, value in wanted]
    known = context.derived(offers_by_product)
    alike = [label for label in known if _card(label) in map(_card, products)]
    may_be_partitioned = "-MIG-" in "".join(products) and "-MIG-" not in "".join(alike)
    if alike and known.keys().isdisjoint(products) and not may_be_partitioned:
        message = f"no known node has the product {listing(products)}, so the pod stays Pending"
        yield SELECTOR.at(place, message, f"that card is labelled {listing(sorted(alike))}")
        return
    for resource in dict.fromkeys(name for each in gpu_containers.of(pod) for name in each.nvidia_resources):
        choices = [_instead_of(resource, product, known, context) for product in products]
        if None not in choices:
            message = f"no {listing(products)} offers {quote(resource)}, so the pod stays Pending"
            others = sorted({name for each in choices for name in each or ()})
            yield SELECTOR.at(place, message, suggest(resource, others, "that card has") if others else "it has no MIG")


def _card(product: str) -> str:
    return re.sub(r"[^a-z0-9]", "", product.lower().removesuffix("-shared").split("-mig-")[0])


def _instead_of(resource: str, product: str, known: Mapping[str, set[str]], context: Context) -> set[str] | None:
    """What this product has in place of the resource. None if it may have the resource itself."""
    if offered := known.get(product):
        # What no node has is reported by the rule on offers.
        return offered if resource not in offered and any(resource in each for each in known.values()) else None
    catalog, plain = gpus.catalog(context), resource.removesuffix(".shared")
    if not resource.startswith(MIG_PREFIX) or plain not in catalog.resources:
        return None
    if cards := catalog.of_product(product):
        made = {profile.resource for card in cards for profile in map(profiles.parse, card.shapes) if profile}
        return made if plain not in made and all(card.verified for card in cards) else None
    return set() if _WITHOUT_MIG.search(product) else None


def offers_by_product(context: Context) -> dict[str, set[str]]:
    """The resources that the nodes of each product label offer, now or once their configs take effect."""
    found: dict[str, set[str]] = defaultdict(set)
    for (hardware, now), coming in context.derived(supply.by_sort).items():
        if hardware.product:
            offers = (*(now or ()), *(coming or {}).items())
            found[hardware.product].update(name for name, amount in offers if amount and name.startswith(DOMAIN))
            if selected.method_of(hardware, context) and not hardware.product.endswith(_SHARED):  # it may be, soon
                found[hardware.product + _SHARED] |= found[hardware.product]
    return dict(found)
