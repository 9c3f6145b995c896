"""Works out what has to be done to each node."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from webhook.api.builtin import CONFIG_MAP, NODE
from webhook.api.context import Context
from webhook.engine import overlay
from webhook.engine.objects import KubeObject
from webhook.fields import Json, dig, mapping_at, text_at
from webhook.hardware.nvidia import changes, drivers, node_states, operands
from webhook.hardware.nvidia.changes import AT_RISK, Change, Risk, When
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL, MIG_STATE_LABEL, SHARING_LABEL, GpuLabels, gpu_labels_of
from webhook.hardware.nvidia.policy import CLUSTER_POLICY, policy_of
from webhook.hardware.nvidia.policy_fields import Operand
from webhook.kube.metadata import name_of
from webhook.kube.scheduling import DevicePod
from webhook.kube.status import has_ended
from webhook.model.nodes import NodeInfo
from webhook.plan import configs, edits, marks
from webhook.plan.edits import Edit
from webhook.plan.marks import Mark
from webhook.plan.present import Present, gpus_of

_DRIVER_KIND = "NVIDIADriver", "nvidia.com"


@dataclass(frozen=True)
class NodeWork:
    name: str
    change: Change | None  # None: its devices stay as they are
    labels: Mapping[str, str | None]  # those that select configs, and that we write
    restarts: tuple[Operand, ...]  # of those that nothing else makes read their config
    mark: Mark
    is_at_once: bool  # a write that is not for this node alone changes it
    is_upgraded_for_us: bool  # the operator replaces its driver's pod

    def risk_to(self, pod: Json) -> Risk | None:
        if self.change is None or has_ended(pod):
            return None
        holder = DevicePod.of(pod)
        risk = self.change.risk_to(holder) if holder else None
        # Nothing shows which devices a claim has.
        has_claims = dig(pod, "spec", "resourceClaims") and not operands.claims_as_an_operand(pod)
        return risk or (self.change.other_risk if has_claims else None)


def reaches_all_nodes(edit: Edit, contexts: Iterable[Context]) -> bool:
    """Says whether an edit must be written before any node is changed, and then acts on all of them."""
    subject = edit.subject
    if subject.kind is CONFIG_MAP:
        return any(configs.is_in_use(subject, context) for context in contexts)
    is_driver = (subject.written_kind, subject.group) == _DRIVER_KIND
    return subject.kind is CLUSTER_POLICY or is_driver or (subject.kind is NODE and edit.owner is not None)


def with_unhealthy_devices(context: Context, present: Present) -> Context:
    """Counts those too, so that a broken GPU is not taken for a change that is half done."""
    whole = []
    for raw in present.all("Node"):
        node, gpus = context.table(NODE).get(name_of(raw)), gpus_of(raw)
        if node and gpus and changes.gpu_offers(node.offers) != gpus:
            allocatable = mapping_at(raw, "status", "allocatable") | gpus
            whole.append(KubeObject(raw | {"status": raw["status"] | {"allocatable": allocatable}}))
    return overlay.laid_over(context, whole) if whole else context


class Survey:
    """Compares three states: the present, the one after the writes that reach all nodes, and the last."""

    def __init__(self, before: Context, all_edits: Sequence[Edit], present: Present) -> None:
        self._before, self._present = before, present
        self.after = edits.laid_over(before, (edit for edit in all_edits if edit.old or edit.subject.kind is not NODE))
        self.first = [edit for edit in all_edits if reaches_all_nodes(edit, (before, self.after))]
        self._middle = edits.laid_over(before, (configs.interim(edit, before) for edit in self.first))
        self._nodes = {edit.subject.name: edit for edit in all_edits if edit.subject.kind is NODE and edit.old}
        self._marks = {name_of(raw): mark for raw in present.all("Node") if (mark := marks.of(raw))}
        self._driver_pods = {
            text_at(pod, "spec", "nodeName"): pod for pod in present.all("Pod") if operands.is_driver(pod)
        }
        given = {edit.subject.name: edit.new for edit in self.first if edit.subject.written_kind == _DRIVER_KIND[0]}
        self._old_drivers = {name_of(raw): raw for raw in present.all(*_DRIVER_KIND)}
        self._new_drivers = self._old_drivers | given
        self._names_a_driver = bool(given) or any(edit.subject.kind is CLUSTER_POLICY for edit in self.first)
        self._digest = cache(_digest)

    def work(self) -> list[NodeWork]:
        before = self._before
        names = sorted(name for _, name in before.table(NODE).names())
        has_config = any(edit.subject.kind is CONFIG_MAP for edit in self.first)
        concerned = {*self._nodes, *self._marks, *(names if has_config else ())}
        upgrades = {name: image for name in names if (image := self._new_driver(name))}
        found = changes.between(
            before, self.after, names, concerned | upgrades.keys()
        )  # a driver restarts all operands
        early = changes.between(before, self._middle, names) if any(edit.fields for edit in self.first) else {}
        # The webhook then refuses an edit while any pod is at risk.
        is_guarded = self.after.settings.rules.get(AT_RISK.id) == "deny"
        by_old_text = changes.between(before, edits.laid_over(before, self._nodes.values()), self._nodes)
        result = []
        for name in names:
            soon = early.get(name)
            soon = soon if soon and (soon.when is When.NOW or (is_guarded and soon.has_risk)) else None
            change = self._resumed(name, _with_risks_of(soon, found.get(name)))
            if name in upgrades or (name in self._marks and self._marks[name].holds_driver):
                change = self._with_driver(name, change)
            stale = by_old_text.get(name)
            awaits_text = bool(stale and change and stale.after != change.after)
            if work := self._work_on(name, change, soon is not None, awaits_text):
                result.append(work)
        return result

    def _sides(self, name: str) -> tuple[NodeInfo, NodeInfo]:
        old, new = self._before.table(NODE).get(name), self.after.table(NODE).get(name)
        assert old and new
        return old, new

    def _goal(self, name: str) -> str:
        return self._digest(gpu_labels_of(self._sides(name)[1]), self.after)

    def _new_driver(self, name: str) -> drivers.DriverImage | None:
        old, new = self._sides(name)
        if not self._names_a_driver or old.label(drivers.SKIP_LABEL) == "true":  # by the admin, or else it has a mark
            return None
        wanted = drivers.image_on(new, policy_of(self.after), self._new_drivers.values())
        is_behind = bool(wanted and name in self._driver_pods and not wanted.is_run_by(self._driver_pods[name]))
        return wanted if wanted != self._stored_driver(name) or is_behind else None

    def _stored_driver(self, name: str) -> drivers.DriverImage | None:
        return drivers.image_on(self._sides(name)[0], policy_of(self._before), self._old_drivers.values())

    def _old_repositories(self, name: str, change: Change | None, start: Mark) -> tuple[str, ...]:
        if not (change and change.driver and (stored := self._stored_driver(name))):
            return ()
        return tuple(sorted({*start.old_repositories, stored.repository} - {change.driver.repository}))

    def _upgrades_by_itself(self, name: str) -> bool:
        return drivers.upgrades_by_itself(self._sides(name)[1], policy_of(self.after), self._new_drivers.values())

    def _with_driver(self, name: str, change: Change | None) -> Change | None:
        node, policy = self._sides(name)[1], policy_of(self.after)
        if (image := drivers.image_on(node, policy, self._new_drivers.values())) is None:
            return change
        if change is None:
            state = node_states.state_of(gpu_labels_of(node), self.after)
            change = Change(state, state, changes.gpu_offers(node.offers), When.RESTART, False, False, False, {}, None)
        when = When.NOW if self._upgrades_by_itself(name) else change.when
        return replace(change, when=when, risks={}, other_risk=Risk.DRIVER, driver=image)

    def _resumed(self, name: str, change: Change | None) -> Change | None:
        """Adds what an earlier run has left to do, which the node's offers may not show."""
        mark, node = self._marks.get(name), self._sides(name)[1]
        has_failed = name in self._nodes and node.label(MIG_STATE_LABEL) == "failed" and gpu_labels_of(node).mig_config
        is_undone = mark and not mark.is_triggered and self._goal(name) == mark.origin
        if change is None and (has_failed or (mark and (mark.repartitions or mark.reoffers) and not is_undone)):
            state, offered = node_states.state_of(gpu_labels_of(node), self.after), changes.gpu_offers(node.offers)
            repartitions, reoffers = bool(has_failed or (mark and mark.repartitions)), bool(mark and mark.reoffers)
            change = Change(None, state, offered, When.RESTART, repartitions, False, False, {}, Risk.UNKNOWN, reoffers)
        if change and mark and change.before is None and mark.goal == self._goal(name):
            return replace(change, risks=dict.fromkeys(mark.spared))
        return change

    def _work_on(self, name: str, change: Change | None, is_at_once: bool, awaits_text: bool) -> NodeWork | None:
        (old, new), earlier = self._sides(name), self._marks.get(name)
        is_ours = name in self._nodes and self._nodes[name].owner is None
        selecting = (MIG_LABEL, SHARING_LABEL) if is_ours else ()
        labels = {label: new.label(label) for label in selecting if new.label(label) != old.label(label)}
        if not (change or labels or earlier):
            return None
        start = earlier or Mark(self._digest(gpu_labels_of(old), self._before), "")
        is_same_goal = start.goal == self._goal(name)
        mark = Mark(
            start.origin,
            self._goal(name),
            spared=tuple(resource for resource, risk in change.risks.items() if risk is None) if change else (),
            repartitions=bool(change and change.repartitions),
            reoffers=bool(change and change.reoffers),
            awaits_text=bool(labels) and (awaits_text or start.awaits_text),
            holds_driver=start.holds_driver or bool(change and change.driver),
            old_repositories=self._old_repositories(name, change, start),
            is_started=start.is_started,
            is_cordoned=start.is_cordoned,
            is_triggered=start.is_triggered and is_same_goal,
        )
        restarts = () if mark.is_triggered else _restarts(change)
        return NodeWork(name, change, labels, restarts, mark, is_at_once, self._upgrades_by_itself(name))


def _with_risks_of(early: Change | None, change: Change | None) -> Change | None:
    """Adds the harm of the state that a node passes through, before its own labels change."""
    if early is None or change is None:
        return change or (early and replace(early, after=early.before))
    names = {*early.risks, *change.risks}
    risks = {
        name: change.risks.get(name, change.other_risk) or early.risks.get(name, early.other_risk) for name in names
    }
    return replace(change, risks=risks, other_risk=change.other_risk or early.other_risk)


def _restarts(change: Change | None) -> tuple[Operand, ...]:
    if change is None or change.driver:
        return ()
    # Repartitioning restarts the plugin too, but a node whose state is a guess may have its layout already.
    is_left = change.reoffers and not change.plugin_reloads and not (change.repartitions and change.before)
    return (Operand.DEVICE_PLUGIN,) * is_left + (Operand.MIG_MANAGER,) * (
        change.repartitions and not change.manager_acts
    )


def _digest(labels: GpuLabels, context: Context) -> str:
    state = node_states.state_of(labels, context) or (labels.mig_config, labels.sharing_config)
    return hashlib.sha256(repr(state).encode(errors="replace")).hexdigest()[:12]
