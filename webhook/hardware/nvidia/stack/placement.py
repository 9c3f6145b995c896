"""Asks the model whether the pods of an install can run on the GPU nodes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from webhook.api import nodes
from webhook.api.builtin import NODE_POOL, RUNTIME_CLASS
from webhook.api.context import Context
from webhook.fields import FieldPath
from webhook.hardware.nvidia import cards
from webhook.hardware.nvidia.stack import neighbours, sites
from webhook.hardware.nvidia.stack.defaults import NFD, PRESENT
from webhook.hardware.nvidia.stack.installs import Install, Pods, Program, Setting
from webhook.hardware.nvidia.stack.sites import Site, Sites
from webhook.kube.decoding import DecodeError
from webhook.kube.limit_ranges import UNLIMITED
from webhook.kube.pods import Pod
from webhook.model import fitting
from webhook.model.filters import node_choice
from webhook.model.nodes import NodeInfo
from webhook.model.requests import PodRequest
from webhook.text import quote

_DISCOVERED = (NFD, PRESENT)


class Miss(NamedTuple):
    site: Site
    path: FieldPath
    says: str
    fix: str
    is_said: bool


def meant_for(install: Install, context: Context) -> Sites:
    """Picks the nodes that an install selects, whatever their taints."""
    request = _request(install, install.pods[0], context) if install.pods else None
    known = sites.of(context, request.requirements if request else ())
    own = [site for site in known.all if install.is_for(site.node)]
    return known._replace(all=_selected(own, request, install, context) if request else own)


def misses(install: Install, context: Context) -> Iterator[Miss]:
    for pods in install.pods:
        if request := _request(install, pods, context):
            yield from _misses(install, pods, request, context)


def _misses(install: Install, pods: Pods, request: PodRequest, context: Context) -> Iterator[Miss]:
    known = sites.of(context, request.requirements)
    own = [site for site in known.all if site.names and install.is_for(site.node)]
    pools = [Site(pool, [pool.name]) for pool in context.table(NODE_POOL).values() if cards.may_have_card(pool)]
    selected = _selected([*own, *pools], request, install, context)
    for site in selected:
        if known.have_cards or site in pools:
            yield from _untolerated(install, pods, request, site)
    # Without a sign of a card, only a node that no program has labelled shows that the GPU nodes will not be either.
    is_undiscovered = not nodes.is_autoscaled(context) and not any(site.node.labels_under(NFD) for site in own)
    for site in () if selected else own:
        unmet = [requirement for requirement, _ in node_choice.unmet_requirements(request, site.node)]
        is_telling = known.have_cards or (is_undiscovered and any(one.key.startswith(_DISCOVERED) for one in unmet))
        if is_telling and _is_left_without(site.node, install, context):
            yield from _unselected(install, pods, request, site)


def _untolerated(install: Install, pods: Pods, request: PodRequest, site: Site) -> Iterator[Miss]:
    tolerations = _setting(install, pods, "tolerations")
    for taint in site.node.taints or () if install.is_sure_of(tolerations) else ():
        if not taint.is_passing and request.tolerates(taint) is False:
            name = quote(f"{pods.section}.tolerations".lstrip("."))
            fix = f"add a toleration for {quote(taint.key)} to {name}, and keep those that it has by default"
            says = f"{pods.title} do not tolerate the taint {quote(taint.key)}"
            yield Miss(site, tolerations.path, says, fix, tolerations.is_said)


def _unselected(install: Install, pods: Pods, request: PodRequest, site: Site) -> Iterator[Miss]:
    requirement = next(one for one, is_certain in node_choice.unmet_requirements(request, site.node) if is_certain)
    field = "affinity" if requirement.path[1:2] == ("affinity",) else "nodeSelector"
    setting = _setting(install, pods, field)
    if install.is_sure_of(setting):
        lack = requirement._replace(owner=f"their `{field}`").unmet_by(site.node)
        path = (*setting.path, *requirement.path[2:3]) if setting.is_written else setting.path
        fix = f"label the GPU nodes, or change `{field}`"
        if requirement.key.startswith(_DISCOVERED) and field == "affinity":
            fix = f"install Node Feature Discovery, or label the GPU nodes `{PRESENT}=true`"
        yield Miss(site, path, f"{pods.title} are kept from a node that {lack}", fix, setting.is_said)


def _is_left_without(node: NodeInfo, install: Install, context: Context) -> bool:
    """Says whether no other plugin serves a node. If one does, this install is for nodes that are yet to come."""
    if install.program is not Program.PLUGIN:
        return True
    others = (_request(other, other.pods[0], context) for other in neighbours.plugins(context))
    return not cards.offers_gpus(node) and all(other and _is_unselected(other, node) for other in others)


def _is_unselected(request: PodRequest, node: NodeInfo) -> bool:
    return fitting.fit(request, node, filters=[node_choice.affinity]).is_no


def _selected(among: list[Site], request: PodRequest, install: Install, context: Context) -> list[Site]:
    def with_labels_to_come(node: NodeInfo) -> NodeInfo:
        is_open = install.labels_nodes or neighbours.will_label(node, context)
        return replace(node, open_labels=(*node.open_labels, *_DISCOVERED)) if is_open else node

    return [site for site in among if not _is_unselected(request, with_labels_to_come(site.node))]


def _setting(install: Install, pods: Pods, field: str) -> Setting:
    return install.setting(f"{pods.section}.{field}".lstrip("."))


def _request(install: Install, pods: Pods, context: Context) -> PodRequest | None:
    fields = ("tolerations", "nodeSelector", "affinity", "runtimeClassName")[: 4 if pods.selects else 1]
    settings = {field: _setting(install, pods, field) for field in fields}
    if any(setting.is_unsettled for setting in settings.values()):
        return None
    spec = {field: setting.value for field, setting in settings.items() if setting.value}
    try:
        pod = Pod.of({"spec": {"containers": [], **spec}}, install.namespace)
    except DecodeError:
        return None
    request = PodRequest.of(pod, UNLIMITED, context.table(RUNTIME_CLASS).get(pod.runtime_class)).without_hopes()
    return replace(request, tolerations=[*(request.tolerations or pods.tolerations_if_none), *pods.own_tolerations])
