"""Finds what OpenShift's Node Tuning Operator refuses in a PerformanceProfile, or what makes its kubelet exit."""

from collections.abc import Iterator
from itertools import combinations

from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, error, error_if
from webhook.api.nodes import with_labels
from webhook.features.cpu_manager import beside_pooler, cpu_lists, kubelet_checks
from webhook.features.cpu_manager.kubelet_checks import TOPOLOGY_POLICIES
from webhook.fields import FieldPath, Json, dig, mapping_at, text_at
from webhook.hardware.cpu.kinds import PROFILE, SNIPPET, PerformanceProfile
from webhook.hardware.cpu.policies import STATIC
from webhook.kube import cpulist
from webhook.text import quote, suggest

CPUS = error(
    id="performance-profile-cpus",
    summary="A PerformanceProfile's CPU lists are unreadable, empty, or overlap",
    why="The operator refuses the profile. It needs `reserved` and `isolated` CPUs, and each CPU in one list at most.",
    fix="put each CPU in one list",
    in_fragments=True,
)
FIELD = error(
    id="performance-profile-field",
    summary="The operator refuses a field of a PerformanceProfile",
    why="It takes one label in each selector, the kubelet's topology policies, the page sizes `2M` and `1G` (others "
    "on Arm) once for each NUMA node, and no workload hints that contradict each other.",
    fix="correct the value",
    in_fragments=True,
)

_CPU: FieldPath = ("spec", "cpu")
_REQUIRED = ("reserved", "isolated")
_PAGE_SIZES = ("2M", "1G", "64k", "32M", "512M", "16G")
_OF_OTHER_PROCESSORS = ("1M", "16M", "2G")  # Linux has these on POWER and IBM Z, so a later operator may take them


@check(on=PROFILE, rules=[CPUS, FIELD, cpu_lists.ABSENT, kubelet_checks.SETTING, beside_pooler.RULE])
def check_profile(profile: PerformanceProfile, context: Context) -> Iterator[Finding]:
    spec, cpu = profile.spec, mapping_at(profile.spec, "cpu")
    yield from (*_cpus(cpu), *_choices(spec), *_pages(spec), *_hints(spec), *_snippet(profile))
    if not profile.selector:
        return
    if not profile.disables_smt:  # that leaves gaps among the ids
        nodes = with_labels(profile.selector, context)
        offline = cpulist.parse(text_at(cpu, "offlined")).mask.bit_count()
        yield from cpu_lists.absent((*_CPU, "reserved"), text_at(cpu, "reserved"), nodes, offline)
    if profile.policy.is_static:
        yield from beside_pooler.check(("spec", "nodeSelector"), profile.selector, context)


def _cpus(cpu: Json) -> Iterator[Finding]:
    masks = {}
    for name in (*_REQUIRED, "offlined", "shared", "ovsDpdk"):
        if (value := cpu.get(name)) is None:
            continue
        if fault := cpu_lists.fault_of(value):
            # The API server refuses a bare number, but Go's tools read one from a file.
            message, severity = f"the operator cannot read `{name}`: {fault}", error_if(type(value) is not int)
            yield CPUS.at((*_CPU, name), message, cpu_lists.HELP, severity)
        elif not value and name in _REQUIRED:
            yield CPUS.at((*_CPU, name), f"`{name}` has no CPUs", "list at least one")
        else:
            masks[name] = cpulist.parse(value).mask
    for first, second in combinations(masks, 2):
        if common := masks[first] & masks[second]:
            finding = CPUS.at((*_CPU, second), f"`{first}` and `{second}` overlap in CPU {quote(cpulist.text(common))}")
            finding.other_paths = [(*_CPU, first)]
            yield finding
    # With neither, it is a base that a policy generator completes.
    if len(missing := [name for name in _REQUIRED if cpu.get(name) is None]) == 1:
        finding = CPUS.at(_CPU, f"the profile has no `{missing[0]}` CPUs", "list them")
        finding.in_fragments = False
        yield finding


def _choices(spec: Json) -> Iterator[Finding]:
    if (policy := dig(spec, "numa", "topologyPolicy")) not in (None, *TOPOLOGY_POLICIES):
        message = f"there is no topology policy {quote(policy)}"
        yield FIELD.at(("spec", "numa", "topologyPolicy"), message, suggest(str(policy), TOPOLOGY_POLICIES))
    for name in ("nodeSelector", "machineConfigLabel", "machineConfigPoolSelector"):
        # Without what tells kustomize to replace the mapping, or to remove a label.
        labels = [key for key, value in mapping_at(spec, name).items() if key[:1] != "$" and value is not None]
        if len(labels) > 1:
            yield FIELD.at(("spec", name), f"`{name}` can have one label, not {len(labels)}", "keep one")


def _pages(spec: Json) -> Iterator[Finding]:
    path: FieldPath = ("spec", "hugepages")
    sizes = {(*path, "defaultHugepagesSize"): dig(spec, "hugepages", "defaultHugepagesSize")}
    pages, seen = dig(spec, "hugepages", "pages"), set()
    for index, page in enumerate(pages if isinstance(pages, list) else ()):
        where = (*path, "pages", index, "size")
        size = sizes[where] = dig(page, "size")
        if size in _PAGE_SIZES and (entry := (size, str(dig(page, "node")))) in seen:
            yield FIELD.at(where, f"pages of `{size}` are listed twice for the same NUMA node", "add the counts up")
        elif size in _PAGE_SIZES:
            seen.add(entry)
    for where, size in sizes.items():
        if size not in (None, *_PAGE_SIZES):
            message, help = f"a profile has no page size {quote(size)}", suggest(str(size), _PAGE_SIZES)
            yield FIELD.at(where, message, help, error_if(size not in _OF_OTHER_PROCESSORS))


def _hints(spec: Json) -> Iterator[Finding]:
    path, hints = ("spec", "workloadHints"), mapping_at(spec, "workloadHints")
    if hints.get("highPowerConsumption") is True and hints.get("perPodPowerManagement") is True:
        message = "`perPodPowerManagement` and `highPowerConsumption` exclude each other"
        yield FIELD.at((*path, "perPodPowerManagement"), message, "choose one")
    if hints.get("realTime") is False and dig(spec, "realTimeKernel", "enabled") is True:
        yield FIELD.at((*path, "realTime"), "`realTime` is off, but the real-time kernel is on", "make them agree")
    if hints.get("mixedCpus") is True and not dig(spec, "cpu", "shared"):
        finding = FIELD.at((*path, "mixedCpus"), "`mixedCpus` has no CPUs to share", "list them in `spec.cpu.shared`")
        finding.in_fragments = False
        yield finding


def _snippet(profile: PerformanceProfile) -> Iterator[Finding]:
    path = "metadata", "annotations", SNIPPET
    if profile.snippet is None:
        # A warning, since the profile is stored all the same.
        message = f"`{SNIPPET}` is no JSON object, so the operator applies nothing"
        yield FIELD.at(path, message, "write JSON").as_warning()
    elif profile.policy.is_static:
        yield from (finding.moved(lambda _: path) for finding in kubelet_checks.options(profile.snippet, STATIC))
