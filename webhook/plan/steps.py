"""Defines the steps of a plan, and puts them in a safe order. `telling` prints them, and `running` carries them out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from webhook.api.builtin import NODE
from webhook.api.context import Context
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL, SHARING_LABEL
from webhook.kube.merging import merged
from webhook.plan import configs, unmodelled
from webhook.plan.edits import Edit
from webhook.plan.moves import Wave
from webhook.plan.owners import Owner


@dataclass(frozen=True)
class OnNodes:
    nodes: Wave


class Hold(OnNodes):
    """Marks the nodes, steers pods away from them, and puts their driver's upgrade off."""


class Cordon(OnNodes):
    """Keeps new pods away."""


class Evict(OnNodes):
    """Looks again at who is there, evicts the pods at risk, and waits until they are gone."""


class UpgradeDriver(OnNodes):
    """Lets the operator replace the driver, and waits until it has."""


class Reconfigure(OnNodes):
    """Patches the labels, and restarts the operands that would not notice the change."""


class AwaitOffers(OnNodes):
    """Waits until the nodes offer what they should."""


class Release(OnNodes):
    """Takes our cordon and our marks off."""


@dataclass(frozen=True)
class Write:
    edits: Sequence[Edit]


@dataclass(frozen=True)
class HandOver:
    """Says what the admin must run or merge, and waits until the cluster shows the `awaited` edits."""

    owner: Owner
    awaited: Sequence[Edit]


@dataclass(frozen=True)
class AwaitText:
    """Gives the kubelets time to put a ConfigMap's new text into the operator's pods, which nothing shows."""

    seconds: int = 90  # their sync period of a minute, with its jitter


Step = OnNodes | Write | HandOver | AwaitText


def in_order(
    waves: Sequence[Wave], first: Sequence[Edit], all_edits: Sequence[Edit], before: Context
) -> Iterator[Step]:
    """Orders the steps. `first` are the edits that reach all nodes, and only the first wave can be changed by them."""
    everyone = [work for wave in waves for work in wave]
    at_once = [work for work in everyone if work.is_at_once]
    interim = [configs.interim(edit, before) for edit in first]
    yield from [Hold(everyone)] * bool(everyone)
    yield from _emptying(at_once)
    # A config comes before the policy that names it.
    yield from _writing(sorted(interim, key=lambda edit: edit.subject.written_kind != "ConfigMap"), waits=True)
    yield from [AwaitText()] * any(work.mark.awaits_text for work in everyone)
    for wave in waves:
        yield from _emptying([work for work in wave if not work.is_at_once])
        yield from _changing(wave)
    written = {id(edit) for edit, soon in zip(first, interim, strict=True) if soon is edit}
    told = {edit.owner for edit in first if edit.owner and edit.fields}
    rest = (edit for edit in all_edits if id(edit) not in written and edit.owner not in told)
    again = {id(edit) for edit in first} - written  # what is stored by then is the interim one
    yield from _writing(
        [edit._replace(old=None) if id(edit) in again else _left_of(edit) for edit in rest], waits=False
    )


def _left_of(edit: Edit) -> Edit:
    """Takes out of a Node's edit the labels that its own steps have patched."""
    if edit.subject.kind is not NODE:
        return edit
    if edit.old is None:  # only a kubelet makes a Node
        return edit._replace(old=edit.new)
    patched = {label: edit.new["metadata"].get("labels", {}).get(label) for label in (MIG_LABEL, SHARING_LABEL)}
    return edit._replace(old=merged(edit.old, {"metadata": {"labels": patched}}))


def _emptying(wave: Wave) -> Iterator[Step]:
    if changing := [work for work in wave if work.change]:
        yield Cordon(changing)
        yield Evict(changing)


def _changing(wave: Wave) -> Iterator[Step]:
    # The labels come first, since the operands that a new driver restarts then find the config that they are to have.
    chosen = {
        Reconfigure: [work for work in wave if work.labels or work.change],
        UpgradeDriver: [work for work in wave if work.change and work.change.driver],
        AwaitOffers: [work for work in wave if work.change],
        Release: wave,
    }
    yield from (step(nodes) for step, nodes in chosen.items() if nodes)


def _writing(edits: Sequence[Edit], waits: bool) -> Iterator[Step]:
    by_owner: dict[Owner | None, list[Edit]] = defaultdict(list)
    for edit in edits:
        if edit.fields and not edit.manifest.is_embedded:
            by_owner[edit.owner].append(edit)
    yield from [Write(by_owner.pop(None))] if None in by_owner else ()
    for owner, own in by_owner.items():
        if owner:
            yield HandOver(owner, [edit for edit in own if waits and (not edit.old or unmodelled.awaited_fields(edit))])
