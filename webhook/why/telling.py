"""Writes an answer, as text of one screen and as JSON."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from webhook.fields import Json
from webhook.model.fitting import Fit
from webhook.model.reasons import Reason
from webhook.report import render
from webhook.text import plural, printable, shorten
from webhook.why.answer import Answer, Stage
from webhook.why.nearest import is_echo

_WIDTH, _LINES, _LINES_ABOVE_TABLE, _MOST_ROWS = 120, 21, 13, 5  # so that all fits in 24 lines
_HEADLINES = {
    Stage.CREATION: "its pods are not being created",
    Stage.QUEUE: "it is held in a queue",
    Stage.SCHEDULING: "it waits for a node",
    Stage.NODE: "its node does not run it",
    Stage.START: "it does not start",
    Stage.CRASH: "it crashes",
    Stage.OK: "nothing is stuck",
}


def as_json(answer: Answer) -> str:
    stage, causes, fits = answer.stuck
    nodes = (
        {"nodes": list(map(_node, sorted(fits, key=lambda fit: fit.node.name)))} if stage is Stage.SCHEDULING else {}
    )
    unread = [{"what": what, "why": why} for what, why in answer.unread.items()]
    told = {"object": answer.object, "stage": stage.value, "causes": [cause._asdict() for cause in causes]}
    return render.as_json(told | nodes | {"unread": unread})


def _node(fit: Fit) -> Json:
    reasons = [{"filter": reason.filter, "message": f"it {reason.text}"} for reason in fit.reasons or fit.doubts]
    return {"name": fit.node.name, "fits": False if fit.is_no else fit.is_yes or None, "reasons": reasons}


def as_text(answer: Answer) -> str:
    stage, causes, fits = answer.stuck
    lines = [f"{answer.object}: {_HEADLINES[stage]}" + (f" ({answer.pods})" if answer.pods else "")]
    for number, cause in enumerate(causes):
        told = ["", f"cause[{cause.id}]: {cause.message}", f"  next: {cause.next}"]
        if number and sum(len(line) // _WIDTH + 1 for line in (*lines, *told)) > (
            _LINES_ABOVE_TABLE if fits else _LINES
        ):
            lines.append(f"`--format json` has {plural(len(causes) - number, 'more cause')}")
            break
        lines += told
    lines += ["", *_table(fits)] if fits else []
    by_reason = defaultdict(list)
    for what, why in answer.unread.items():
        by_reason[why].append(what)
    lines += ([""] if by_reason else []) + [
        f"could not read {', '.join(whats)}: {why}" for why, whats in by_reason.items()
    ]
    return "".join(printable(line) + "\n" for line in lines)


def _table(fits: Sequence[Fit]) -> Iterator[str]:
    """Gives one row to the nodes that the same things keep the pod from, in the words of the first of them."""
    groups: dict[object, list[Fit]] = defaultdict(list)
    for fit in fits:
        groups[fit.is_no, *(_sort_of(fit, reason) for reason in fit.reasons or fit.doubts)].append(fit)
    rows = [("NODES", "FITS", "WHY NOT")]
    for first, *others in list(groups.values())[:_MOST_ROWS]:
        name = (f"{len(others) + 1}, such as " if others else "") + shorten(first.node.name, 40)
        words = "; ".join(reason.text for reason in first.reasons or first.doubts if not is_echo(first, reason))
        rows.append((name, "no" if first.is_no else "yes" if first.is_yes else "maybe", words))
    width = max(len(row[0]) for row in rows)
    yield from (shorten(f"{name:{width}}  {verdict:5}  {told}".rstrip(), _WIDTH - 1) for name, verdict, told in rows)
    if rest := sum(map(len, list(groups.values())[_MOST_ROWS:])):
        yield f"and {plural(rest, 'node')} further from fitting"


def _sort_of(fit: Fit, reason: Reason) -> tuple[object, ...]:
    """Leaves out a node's own amounts and labels, in which thousands of nodes may differ."""
    if reason.resource:
        return reason.resource, bool(fit.node.allocatable(reason.resource))
    return reason.filter, reason.text if reason.filter == "TaintToleration" else reason.path
