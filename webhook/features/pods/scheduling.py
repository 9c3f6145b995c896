"""Tells the author of a hardware pod that no node could take it."""

from collections.abc import Iterator
from dataclasses import replace

from webhook.api import nodes, placement
from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding
from webhook.api.placement import NOT_OFFERED, UNSCHEDULABLE
from webhook.fields import FieldPath, text_at, value_at
from webhook.hardware.dra import references
from webhook.kube.pods import Pod
from webhook.kube.scheduling import has_been_scheduled
from webhook.model import fitting
from webhook.model.fitting import Fit
from webhook.model.requests import PodRequest, is_stored
from webhook.text import quote, suggest

_MOST_REASONS = 3


@check(on=POD, rules=[NOT_OFFERED, UNSCHEDULABLE])
def check_fit(pod: Pod, context: Context) -> Iterator[Finding]:
    misfits = placement.misfits(pod, context) if placement.asks_for_hardware(pod, context) else []
    if not misfits:
        return
    if unoffered := list(not_offered(pod, context)):
        yield from unoffered
    # A DaemonSet is often there for nodes that are yet to come, and makes no pod until then.
    elif text_at(pod.holder, "kind") != "DaemonSet" and not has_been_scheduled(pod.raw):
        request = placement.request_of(pod, context)
        if not _may_fit_once_claims_are_known(request, misfits, context):
            yield _at_nearest_node(request, misfits)


def _may_fit_once_claims_are_known(request: PodRequest, misfits: list[Fit], context: Context) -> bool:
    """Allows for the toleration of a device's taint, which we add at admission when we see what a claim is for."""
    if is_stored(request.pod) or all(claim for _, claim in references.resolved(request.pod, context)):
        return False
    keys = {taint.key for fit in misfits for taint in fit.node.taints or () if taint.key in context.resources}
    added = ({"key": key, "operator": "Exists", "effect": "NoSchedule"} for key in keys)
    hopeful = replace(request, tolerations=[*request.tolerations, *added])
    is_refused = placement.refusals(hopeful, nodes.node_groups(context), context, as_configured=True)
    return not (is_refused and all(fit.is_no for fit in placement.pool_fits(hopeful, context)))


def not_offered(pod: Pod, context: Context) -> Iterator[Finding]:
    """Reports each hardware resource of which every node has too little."""
    short = [{reason.resource for reason in fit.reasons} for fit in placement.misfits(pod, context)]
    if not short:
        return
    request, offers = placement.request_of(pod, context), context.derived(nodes.most_to_come)
    for name, amount in request.amounts.items():
        places = list(request.places_of(name))
        if not (places and name in context.resources and all(name in resources for resources in short)):
            continue
        if name in offers:
            message = f"the pod asks for {amount} of {quote(name)}, but no known node has more than {offers[name]}"
            finding = NOT_OFFERED.at(places[0], message, f"ask for at most {offers[name]} in one pod")
        else:
            alike = [offer for offer in offers if offer.partition("/")[0] == name.partition("/")[0]]
            message = f"no known node offers {quote(name)}, so the pod stays Pending"
            if name in context.derived(nodes.most_offered):
                message = f"no known node will offer {quote(name)} once its configs take effect"
            finding = NOT_OFFERED.at(places[0], message, suggest(name, alike, "the nodes offer"))
        yield replace(finding, other_paths=places[1:])


def _at_nearest_node(request: PodRequest, misfits: list[Fit]) -> Finding:
    node, reasons, _ = fitting.nearest(request, misfits)
    nearest = quote(node.name) if node.kind == "Node" else f"one of the {node.kind} {quote(node.name)}"
    why = "; it ".join(reason.text for reason in reasons[:_MOST_REASONS])
    message = f"no known node can take the pod: the nearest, {nearest}, {why}"
    finding = UNSCHEDULABLE.at(_written(reasons[0].path, request), message, reasons[0].help)
    # It rests on each of these, so a placeholder in any silences it.
    paths = dict.fromkeys(reason.path for fit in misfits for reason in fit.reasons if reason.path)
    return replace(finding, other_paths=list(paths))


def _written(path: FieldPath, request: PodRequest) -> FieldPath:
    """Gives the path if the author wrote it, and else the line that asks for hardware."""
    if path and value_at(request.pod.raw, path) is not None:
        return path
    return next(filter(None, (request.place_of(name) for name in request.amounts if "/" in name)), ("spec",))
