"""Explains a cordon, a taint or a selector that keeps a pod from the nodes."""

import shlex
from collections.abc import Iterator

from webhook.fields import mapping_at, text_at
from webhook.hardware.nvidia import drivers
from webhook.kube.status import is_ready
from webhook.model.filters import node_choice
from webhook.model.reasons import Reason
from webhook.model.selectors import NAME, Requirement
from webhook.text import closest, listing, quote
from webhook.why import kubelet
from webhook.why.answer import Cause
from webhook.why.nearest import Near
from webhook.why.pending import Pending
from webhook.why.wording import node_names

_DOWN = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


def subject(near: Near) -> str:
    """Names the nodes, so that the rest of a sentence about one may follow."""
    names = [node.name for node in near.nodes]
    return quote(names[0]) if len(names) == 1 else f"each of {node_names(names)}"


def cordon(pending: Pending, near: Near, _reason: Reason) -> Iterator[Cause]:
    node = near.nodes[0]
    message, step = (
        f"{subject(near)} is cordoned (`spec.unschedulable`)",
        f"run `kubectl uncordon {node.name}`, if its maintenance is over",
    )
    if (state := node.label(drivers.STATE_LABEL)) not in (None, "", drivers.DONE):
        message, step = (
            f"{message}, and its driver upgrade is at {quote(state)}",
            "run `hwadmit doctor`, which says whether that upgrade is stuck",
        )
    yield Cause("node-cordoned", f"{message}, so it does not take {pending.name}", step)


def taint(pending: Pending, near: Near, reason: Reason) -> Iterator[Cause]:
    node = near.nodes[0]
    found = next(one for one in node.taints or () if quote(one) in reason.text)
    message = f"{subject(near)} has the taint `{found}`, which {pending.name} does not tolerate"
    if alike := next((one for one in pending.request.tolerations if one.get("key") == found.key), None):
        field = "effect" if text_at(alike, "effect") not in ("", found.effect) else "value"
        message += f"; its toleration for that key has the {field} {quote(text_at(alike, field))}"
    if not found.is_passing:
        match = f"value: {found.value!r}" if found.value else "operator: Exists"
        step = (
            f"add the toleration `{{key: {found.key}, {match}, effect: {found.effect}}}`, "
            f"if the pod is meant for such nodes"
        )
        yield Cause("taint-not-tolerated", message, step)
        return
    raw = (pending.reads.nodes or {})[node.name][1]
    if found.key in _DOWN and not is_ready(raw):
        message = f"{pending.name} could run on {quote(node.name)}, {kubelet.not_ready(pending.reads, raw)}; {message}"
    yield Cause(
        "node-not-ready", message, f"the taint goes when the node is well; see `kubectl describe node {node.name}`"
    )


def selector(pending: Pending, near: Near, reason: Reason) -> Iterator[Cause]:
    unmet = (one for one, _ in node_choice.unmet_requirements(pending.request, near.nodes[0]))
    requirement = next(one for one in unmet if one.path == reason.path)
    step, runtime_class = _smallest_change(pending, near, requirement), _class_behind(pending, requirement)
    if runtime_class:
        requirement = requirement._replace(owner=f"its RuntimeClass {quote(runtime_class)}")
        step = f"{_labelling(near, requirement)}, or change `scheduling.nodeSelector` of the RuntimeClass"
    field = "node affinity" if "affinity" in requirement.path else "node selector"
    message = f"the {field} of {pending.name} rules out {node_names([node.name for node in near.nodes])}: "
    message += f"{quote(near.nodes[0].name)} {requirement.unmet_by(near.nodes[0])}"
    others = sorted(_values(near, requirement.key) - {near.nodes[0].label(requirement.key)})
    yield Cause("selector-unmatched", message + (f"; others have {listing(others, 4)}" if others else ""), step)


def _values(near: Near, key: str) -> set[str]:
    return {value for node in near.nodes if (value := node.label(key)) is not None}


def _class_behind(pending: Pending, requirement: Requirement) -> str:
    """Names the pod's RuntimeClass if that added the requirement, which is then in no template."""
    name = text_at(pending.raw, "spec", "runtimeClassName")
    found = pending.reads.named("RuntimeClass", name) if name and "affinity" not in requirement.path else None
    return name if requirement.key in mapping_at(found, "scheduling", "nodeSelector") else ""


def _smallest_change(pending: Pending, near: Near, requirement: Requirement) -> str:
    if requirement.key == NAME or requirement.operator not in ("In", "Exists"):
        return "loosen that requirement"
    values = _values(near, requirement.key)
    elsewhere = (node.label(requirement.key) in requirement.values for node in pending.usage.nodes.values())
    if (
        values
        and not any(elsewhere)
        and (meant := next(filter(None, (closest(one, sorted(values)) for one in requirement.values)), None))
    ):
        return f"did you mean {quote(meant)}?"
    if values:
        return f"select {listing(sorted(values), 3)} instead, or add such a node"
    labels = near.nodes[0].labels_under("")
    is_unknown = not any(node.label(requirement.key) is not None for node in pending.usage.nodes.values())
    alike = [key for key, value in labels.items() if value in requirement.values and value not in ("true", "false")]
    if is_unknown and (key := closest(requirement.key, alike, 0.4) or closest(requirement.key, labels, 0.85)):
        return f"did you mean the label {quote(f'{key}={labels[key]}')}?"
    return f"drop that requirement, or {_labelling(near, requirement)}"


def _labelling(near: Near, requirement: Requirement) -> str:
    arguments = shlex.join([near.nodes[0].name, f"{requirement.key}={next(iter(requirement.values), '')}"])
    return f"if it is true of the node, run `kubectl label --overwrite node {arguments}`"
