"""Holds installs to the table of requirements and to the nodes. Every front end gets its answers here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from webhook.api.context import Context
from webhook.api.findings import Cause, Finding, Rule
from webhook.fields import FieldPath
from webhook.hardware.nvidia import cards
from webhook.hardware.nvidia.drivers import NVIDIA_DRIVER
from webhook.hardware.nvidia.gpu_cluster import gpu_cluster_of
from webhook.hardware.nvidia.policy import policy_of
from webhook.hardware.nvidia.stack import facts, neighbours, placement, reading, rules
from webhook.hardware.nvidia.stack.facts import Facts
from webhook.hardware.nvidia.stack.installs import Install
from webhook.hardware.nvidia.stack.requirements import REQUIREMENTS
from webhook.hardware.nvidia.stack.requirements.row import Requirement
from webhook.hardware.nvidia.stack.sites import Site
from webhook.text import listing, quote

RULES = list(dict.fromkeys([*(requirement.rule for requirement in REQUIREMENTS), rules.MISSES_NODES]))


class Fault(NamedTuple):
    rule: Rule
    path: FieldPath
    says: str
    fix: str
    is_said: bool  # it rests on what is written, so it counts in a fragment too
    is_of_nodes: bool = True  # if not, it would be there on any node
    is_hidden: bool = False
    missing: str = ""

    def finding(self, found_on: list[Site]) -> Finding:
        names = sorted(name for site in found_on for name in site.names)
        noun = "NodePool" if found_on[0].node.kind == "NodePool" else "node"
        where = f" ({noun}{'s' * (len(names) > 1)} {listing(names, 3)})" if names and self.is_of_nodes else ""
        finding = self.rule.at(self.path, self.says + where, self.fix, cause=Cause.DISAGREEMENT)
        return replace(finding, in_fragments=self.is_said and not self.missing, missing=self.missing)


def findings(installs: Iterable[Install], context: Context) -> Iterator[Finding]:
    return (fault.finding(found_on) for fault, found_on in of(installs, context).items())


def of(installs: Iterable[Install], context: Context) -> dict[Fault, list[Site]]:
    found: dict[Fault, list[Site]] = defaultdict(list)
    for install in installs:
        for fault, site in _unmet(install, context):
            found[fault].append(site)
        for miss in placement.misses(install, context):
            found[Fault(rules.MISSES_NODES, miss.path, miss.says, miss.fix, miss.is_said)].append(miss.site)
    return found


def installed(context: Context) -> Iterator[Install]:
    """Lists the installs whose objects a Context holds."""
    if policy := policy_of(context):
        yield from reading.of_policy(policy)
    if cluster := gpu_cluster_of(context):
        yield from reading.of_gpu_cluster(cluster)
    for driver in context.table(NVIDIA_DRIVER).values():
        yield from reading.of_driver(driver, context)
    yield from neighbours.plugins(context)
    yield from neighbours.nfd_workers(context)


def _unmet(install: Install, context: Context) -> Iterator[tuple[Fault, Site]]:
    own, have_cards = placement.meant_for(install, context)
    systems = frozenset(facts.system_of(site.node) for site in own if have_cards and install.has_one_image) - {""}
    blamed: set[tuple[str, str]] = set()
    for requirement in (requirement for requirement in REQUIREMENTS if install.program in requirement.of):
        faults = [(_fault(requirement, Facts(install, site.node, context, systems)), site) for site in own]
        for fault, site in faults if have_cards or all(fault for fault, _ in faults) else ():
            key = (requirement.setting or requirement.rule.id, site.node.name)
            if fault and key not in blamed and not _is_disproved(fault, requirement, site, context, systems):
                blamed.add(key)
                yield fault, site


def _is_disproved(
    fault: Fault, requirement: Requirement, site: Site, context: Context, systems: frozenset[str]
) -> bool:
    """Says whether the node offers its GPUs under a ready policy with this very fault, so that it has been adapted."""
    policy = policy_of(context)
    if fault.is_hidden or not (policy and policy.working and cards.offers_gpus(site.node)):
        return False
    running = (
        one for one in reading.of_policy(policy.working) if one.program in requirement.of and one.is_for(site.node)
    )
    present = (_fault(requirement, Facts(install, site.node, context, systems)) for install in running)
    return any(one and one.says == fault.says for one in present)


def _fault(requirement: Requirement, known: Facts) -> Fault | None:
    if not all((fact := known.get(name)) is not None and test(fact) for name, test in requirement.where.items()):
        return None
    if any((fact := known.get(name)) is not None and test(fact) for name, test in requirement.unless.items()):
        return None
    says = requirement.says + (f": {quote(known.get(requirement.shows))}" if requirement.shows else "")
    install, path, is_said = known.install, known.install.root, False
    if name := requirement.setting:
        setting = install.setting(name)
        if not install.is_sure_of(setting) or setting.text is None or requirement.must(setting.text):
            return None
        path, is_said, by_default = setting.path, setting.is_said, "" if setting.is_written else " by default"
        if not name.endswith("enabled"):  # the sentence says that already
            value = f"{quote(setting.text)}{by_default}" if setting.text else "not set"
            says += f"; {quote(install.title_of(name))} is {value}"
    elif not install.is_whole:
        return None
    is_of_nodes = any(name.startswith(facts.NODE) for name in requirement.where)
    return Fault(
        requirement.rule, path, says, requirement.fix, is_said, is_of_nodes, requirement.is_hidden, requirement.missing
    )
