"""Prints a plan's steps as a script. It calls `hwadmit apply`, since only that looks again before each step."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from webhook.hardware.nvidia.policy_fields import Operand
from webhook.plan import steps
from webhook.plan.steps import Step
from webhook.plan.work import NodeWork
from webhook.text import printable

_MOST_NAMES = 10
_OPERANDS = {Operand.MIG_MANAGER: "mig-manager", Operand.DEVICE_PLUGIN: "the device plugin"}
_SPECIAL = re.compile(r"[`$;&|<>()]")  # an interactive zsh takes a comment for a command


def lines(all_steps: Sequence[Step], arguments: Sequence[str]) -> list[str]:
    if not all_steps:
        return []
    comments = outline(all_steps)
    comments += ["Give it the same manifests on standard input."] * ("-" in arguments)
    command = shlex.join(["hwadmit", "apply", "--yes", *arguments])
    return [*(f"# {_SPECIAL.sub('?', printable(comment))}" for comment in comments), command]


def outline(all_steps: Sequence[Step]) -> list[str]:
    """Numbers the steps, and joins those that follow each other on the same nodes."""
    found = []
    for who, run in groupby(all_steps, nodes_of):
        texts = [text for step in run if (text := describe(step))]
        found += [f"{who}: {', '.join(texts)}"] if who and texts else texts
    return [f"{number}. {text}" for number, text in enumerate(found, 1)]


def nodes_of(step: Step) -> str:
    return names([work.name for work in step.nodes]) if isinstance(step, steps.OnNodes) else ""


def names(values: Collection[str]) -> str:
    more = len(values) - _MOST_NAMES
    return ", ".join(list(values)[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")


def describe(step: Step) -> str:
    match step:
        case steps.Hold(nodes):
            return "mark as to be changed" + ", put the driver's upgrade off" * any(
                one.mark.holds_driver for one in nodes
            )
        case steps.Cordon():
            return "cordon"
        case steps.Evict():
            return "evict the pods at risk"
        case steps.Reconfigure(nodes):
            return ", ".join(dict.fromkeys(text for work in nodes for text in _reconfiguring(work)))
        case steps.UpgradeDriver():
            return "let the operator replace the driver"
        case steps.AwaitOffers():
            return "wait for the new resources"
        case steps.Write(edits):
            return f"apply {names([edit.subject.label or '' for edit in edits])}"
        case steps.HandOver(owner, awaited):
            waiting = f"wait while you {owner.instruction}"
            return waiting if awaited else f"leave the rest to {owner.tool}: {owner.instruction}"
        case steps.AwaitText(seconds):
            return f"wait {seconds} s for the kubelets to put the new text into the operator's pods"
    return "put back in service"


def _reconfiguring(work: NodeWork) -> Iterator[str]:
    yield from (f"label {key}={value}" if value else f"remove {key}" for key, value in work.labels.items())
    yield from (f"restart {_OPERANDS[operand]}" for operand in work.restarts)
