"""Pods that choose their card by the label `nvidia.com/gpu.product`."""

import re
from collections import defaultdict
from collections.abc import Iterator

from webhook.api import placement
from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.api.match import EACH, PodField, Reach
from webhook.api.nodes import node_groups
from webhook.api.placement import UNSCHEDULABLE
from webhook.features.pitfalls import gpu_containers
from webhook.hardware.nvidia.mig import gpus, profiles
from webhook.hardware.nvidia.names import DOMAIN, MIG_PREFIX, PRODUCT_LABEL
from webhook.kube.pods import Pod
from webhook.model import selectors
from webhook.model.fitting import Fit
from webhook.text import listing, quote, suggest

SELECTOR = warning(
    id="gpu-product-selector",
    summary="A pod selects a GPU product that no node is labelled with, or that lacks its MIG profile",
    why="Time-slicing appends `-SHARED` to `nvidia.com/gpu.product`, and the MIG strategy `single` appends the "
    "profile, so a selector that used to match no longer does.",
    fix="select the label that the nodes have, and request what they offer",
    explains=(UNSCHEDULABLE,),
)

_TERMS = ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
FIELDS = [
    PodField(("spec", "nodeSelector", PRODUCT_LABEL), reach=Reach.FILES),
    PodField(("spec", *_TERMS, EACH, "matchExpressions", EACH, "key"), starts=PRODUCT_LABEL, reach=Reach.FILES),
]
_WITHOUT_MIG = re.compile(r"(?:^|-)(?:T4|P100|V100S?|L4|L40S?|A10G?|A16|A40|GeForce)(?:-|$)")


@check(on=POD, rules=[SELECTOR])
def check_selector(pod: Pod, context: Context) -> Iterator[Finding]:
    wanted = selectors.values_wanted(pod.raw["spec"], PRODUCT_LABEL)
    if not wanted:
        return
    place, products = wanted[0][0], [value for _, value in wanted]
    misfits = placement.misfits(pod, context)
    is_unmet = all(any(reason.path == place for reason in fit.reasons) for fit in misfits)
    alike = sorted(label for label in _offers_by_product(misfits) if _card(label) in map(_card, products))
    if is_unmet and alike and set(alike).isdisjoint(products):
        message = f"no known node has the product {listing(products)}, so the pod stays Pending"
        yield SELECTOR.at(place, message, f"that card is labelled {listing(alike)}")
        return
    for resource in dict.fromkeys(name for container in gpu_containers.of(pod) for name in container.nvidia_resources):
        choices = [_instead_of(resource, product, misfits, context) for product in products]
        if None not in choices:
            message = f"no {listing(products)} offers {quote(resource)}, so the pod stays Pending"
            others = sorted({name for offers in choices for name in offers or ()})
            yield SELECTOR.at(place, message, suggest(resource, others, "that card has") if others else "it has no MIG")


def _card(product: str) -> str:
    return re.sub(r"[^a-z0-9]", "", product.lower().removesuffix("-shared").split("-mig-")[0])


def _instead_of(resource: str, product: str, misfits: list[Fit], context: Context) -> set[str] | None:
    """Finds what this product has in place of the resource. None if it may have the resource itself."""
    known = _offers_by_product(misfits)
    if offered := known.get(product):
        # What no node has is reported by the rule on offers.
        return offered if resource not in offered and any(resource in offers for offers in known.values()) else None
    catalog, plain = gpus.catalog(context), resource.removesuffix(".shared")
    if not resource.startswith(MIG_PREFIX) or plain not in catalog.resources:
        return None
    if any(node.label(PRODUCT_LABEL) == product and node.allocatable(resource) for node, _ in node_groups(context)):
        return None
    if cards := catalog.of_product(product):
        made = {profile.resource for card in cards for profile in map(profiles.parse, card.shapes) if profile}
        return made if plain not in made and all(card.verified for card in cards) else None
    return set() if _WITHOUT_MIG.search(product) else None


def _offers_by_product(misfits: list[Fit]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for node, *_ in misfits:
        if product := node.label(PRODUCT_LABEL):
            found[product].update(name for name, amount in node.offers or () if amount and name.startswith(DOMAIN))
    return found
