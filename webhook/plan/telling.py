"""Words a plan for people to read: in a terminal, or as a comment on a pull request."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from webhook.hardware.nvidia.changes import Change
from webhook.hardware.nvidia.node_states import Card, NodeState
from webhook.plan.blockers import pod_name
from webhook.plan.result import Plan
from webhook.plan.script import names as script_names
from webhook.text import plural, printable

_MOST_IN_A_COMMENT = 25  # GitHub takes 65,536 characters
_LONGEST_BLOCK = 15_000


def text(plan: Plan, findings: str, script: Sequence[str]) -> str:
    lines = [line for change, names in _groups(plan) for line in (*_drawn(change, names), "")]
    for title, items in _lists(plan).items():
        lines += [f"{title}:", *(f"  {name}: {why}" for name, why in items), ""] if items else []
    if script:  # not indented, so that they can be pasted
        lines += ["Steps:", *script, ""]
    return "".join(f"{printable(line)}\n" for line in lines) + findings + f"{_verdict(plan)}\n"


def markdown(plan: Plan, findings: str, script: Sequence[str]) -> str:
    groups = _groups(plan)
    lines = [f"### hwadmit plan: {_verdict(plan)}", ""]
    if groups:
        rows = [
            f"| {_code(script_names(names))} | {change.moment} | {_code(_offers(change.offered))} "
            f"| {_code(_offers(change.will_offer))} |"
            for change, names in groups
        ]
        lines += ["| Nodes | When | Before | After |", "|---|---|---|---|", *_some(rows), ""]
    for title, items in _lists(plan).items():
        listed = [f"- {_code(name)}: {_code(why)}" for name, why in items]
        lines += [f"**{title}**", "", *_some(listed), ""] if items else []
    drawn = "\n".join(line for change, names in groups for line in _drawn(change, names))
    for title, language, block in (
        ("GPUs", "text", drawn),
        ("Steps", "sh", "\n".join(script)),
        ("Findings", "text", findings),
    ):
        lines += (
            [f"<details><summary>{title}</summary>", "", *_fenced(block, language), "", "</details>", ""]
            if block
            else []
        )
    return "\n".join(lines)


def _verdict(plan: Plan) -> str:
    pods = sum(map(len, plan.at_risk.values()))
    parts = [f"{plural(len(plan.changes), 'node')} to change" if plan.changes else "no node changes"]
    parts += [f"{plural(pods, 'pod')} at risk"] * bool(pods)
    parts += [f"{plural(len({workload.object for workload in plan.stranded}), 'workload')} stranded"] * bool(
        plan.stranded
    )
    parts += [plural(len(plan.blockers), "blocker")] * bool(plan.blockers)
    parts += [f"{plural(len(plan.unmodelled), 'change')} not modelled"] * bool(plan.unmodelled)
    parts += [f"{' and '.join(plan.unread)} not looked at"] * (bool(plan.unread) and plan.is_safe)
    parts += ["errors to fix first"] * plan.has_error
    return f"{'safe' if plan.is_safe else 'not safe'}; {', '.join(parts)}"


def _groups(plan: Plan) -> list[tuple[Change, list[str]]]:
    by_look: dict[object, list[str]] = defaultdict(list)
    for name, change in plan.changes.items():
        by_look[
            change.before, change.after, change.when, change.repartitions, str(change.offered), change.driver
        ].append(name)
    return [(plan.changes[names[0]], names) for names in by_look.values()]


def _drawn(change: Change, names: list[str]) -> Iterator[str]:
    yield f"{script_names(names)}: {change.moment}"
    if change.driver:
        yield f"  {'driver':9} {change.driver.version}"
    known = change.before or change.after
    count = len(known.cards) if known else 0
    pairs = [(_picture(change.before, index), _picture(change.after, index)) for index in range(count)]
    width = max((len(old) for old, _ in pairs), default=0)
    for (old, new), run in groupby(range(count), key=pairs.__getitem__):
        first, *others = run
        which = f"GPU {first}-{others[-1]}" if others else f"GPU {first}"
        yield f"  {which:9} {old:{width}}  " + ("stays" if old == new else f"->  {new}")
    yield f"  {'before':9} {_offers(change.offered)}"
    stops = "; the device plugin stops" if change.after and change.after.stops_plugin else ""
    yield f"  {'after':9} {_offers(change.will_offer)}{stops}"


def _picture(state: NodeState | None, index: int) -> str:
    if state is None:
        return "[ not known ]"
    card: Card = state.cards[index]
    offers = state.by_card[index]

    def cell(name: str, profile: str) -> str:
        offer = offers.get(profile)
        return f"{name} /{offer.replicas}" if offer and offer.replicas > 1 else name

    if not card.layout:
        return "[ MIG on, empty ]" if card.mig else f"[ {cell('whole', '')} ]"
    cells = [cell(profile.name, profile.name) for profile, count in reversed(card.layout) for _ in range(min(count, 8))]
    return f"[{'|'.join(cells)}]"


def _offers(offers: Mapping[str, int] | None) -> str:
    if offers is None:
        return "not known"
    return ", ".join(f"{name} x{amount}" for name, amount in offers.items()) or "nothing"


def _lists(plan: Plan) -> dict[str, list[tuple[str, str]]]:
    stops: dict[str, list[str]] = defaultdict(list)
    for eviction in plan.evictions:
        stops[pod_name(eviction.pod)] += [eviction.to] * bool(eviction.to)
    return {
        "Pods at risk": [
            (f"{pod} on {node}", risk.value + f"; there is room on {', then '.join(stops[pod])}" * bool(stops[pod]))
            for node, pods in plan.at_risk.items()
            for pod, risk in pods.items()
        ],
        "Left with no node": [
            (one.object, f"no node that suits it will offer enough {one.resource}") for one in plan.stranded
        ],
        "Blockers": [(one.object, f"{one.why} [{one.sort}]") for one in plan.blockers],
        "Not modelled, so it may do anything": list(plan.unmodelled),
        "Not looked at": list(plan.unread.items()) if plan.is_safe else [],
    }


def _some(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_IN_A_COMMENT
    return lines[:_MOST_IN_A_COMMENT] + ["", f"and {more} more"] * (more > 0)


def _code(users_text: str) -> str:
    return "`" + printable(users_text).replace("`", "'").replace("|", "\\|") + "`"


def _fenced(block: str, language: str) -> Iterable[str]:
    if len(block) > _LONGEST_BLOCK:  # half a list of commands would be worse than none
        return ["Too long for a comment; run `hwadmit plan`."]
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block))])
    return [fence + language, *map(printable, block.rstrip("\n").split("\n")), fence]
