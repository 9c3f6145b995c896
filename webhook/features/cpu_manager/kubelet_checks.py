"""Finds settings of the CPU, topology and memory managers that stop a kubelet, or that it never reads."""

from collections.abc import Iterator
from itertools import combinations

from webhook.api.checks import Check
from webhook.api.context import Context
from webhook.api.findings import Finding, error, error_if, warning
from webhook.api.nodes import with_labels
from webhook.features.cpu_manager import beside_pooler, cpu_lists
from webhook.fields import FieldPath, Json, dig, mapping_at, text_at
from webhook.hardware.cpu import kinds, machines
from webhook.hardware.cpu.kinds import KubeletConfig
from webhook.hardware.cpu.policies import FALSE, FULL_CORES, SINGLE_NUMA_NODE, STATIC, TRUE
from webhook.kube import quantity
from webhook.text import closest, near_miss, quote, suggest

SETTING = error(
    id="kubelet-setting",
    summary="The kubelet refuses a setting of its CPU, topology or memory manager",
    why="It exits at its next start, and the node goes NotReady. It is a warning where a later release or a flag may "
    "make the setting valid.",
    fix="correct the value",
    in_fragments=True,
)
UNREAD = warning(
    id="kubelet-setting-unread",
    summary="A setting of the kubelet's CPU, topology or memory manager is misspelt",
    why="The kubelet logs the unknown key, and starts with the default.",
    fix="correct the key",
    in_fragments=True,
)
RESERVES_NOTHING = warning(
    id="kubelet-reserves-nothing",
    summary="A static policy has nothing reserved",
    why="The kubelet then exits at start, unless a flag or a drop-in file makes the reservation.",
    fix="set `reservedSystemCPUs`, or a `cpu` under `kubeReserved` or `systemReserved`",
)

TOPOLOGY_POLICIES = ("none", "best-effort", "restricted", SINGLE_NUMA_NODE)
_POLICY, _OPTIONS, _RESERVED = "cpuManagerPolicy", "cpuManagerPolicyOptions", "reservedSystemCPUs"
_CHOICES = {
    _POLICY: ("none", STATIC),
    "topologyManagerPolicy": TOPOLOGY_POLICIES,
    "topologyManagerScope": ("container", "pod"),
    "memoryManagerPolicy": ("None", "Static", "BestEffort"),  # the last is for Windows
}
_KEYS = (*_CHOICES, _OPTIONS, _RESERVED, "cpuManagerReconcilePeriod", "topologyManagerPolicyOptions", "reservedMemory")
# From policy_options.go, as of 1.34.
_BY_NUMA, _BY_CORES = "distribute-cpus-across-numa", "distribute-cpus-across-cores"
_BY_SOCKET, _BY_CACHE = "align-by-socket", "prefer-align-cpus-by-uncorecache"
_KNOWN_OPTIONS = (FULL_CORES, _BY_NUMA, _BY_CORES, _BY_SOCKET, _BY_CACHE, "strict-cpu-reservation")
_CLASHES = ({FULL_CORES, _BY_CORES}, {_BY_NUMA, _BY_CORES}, {_BY_CACHE, _BY_CORES}, {_BY_CACHE, _BY_NUMA})


def _check(config: KubeletConfig, context: Context) -> Iterator[Finding]:
    if config.is_generated:
        return
    settings, is_file = config.settings, not config.path
    is_drop_in = is_file and any(file.get(_POLICY) == STATIC for file in machines.kubelet_files(context))
    policy = settings.get(_POLICY) or (STATIC if is_drop_in else None)
    found = [*_misspelt(settings, is_file), *_values(settings), *options(settings, policy)]
    # OpenShift makes reservations of its own, and an unreadable one has been reported.
    if is_file and not found:
        found += _reservations(settings, context)
    nodes = list(with_labels(config.selector, context))
    if not config.selector:  # it may be for the largest alone
        nodes = sorted(nodes, key=lambda node: node.cpus or 0)[-1:]
    found += cpu_lists.absent((_RESERVED,), text_at(settings, _RESERVED), nodes)
    if config.policy.is_static and (is_file or config.selector):  # else it is for a pool that we do not know
        found += beside_pooler.check((_POLICY,), config.selector, context)
    yield from (finding.under(config.path) for finding in found)


def _misspelt(settings: Json, is_file: bool) -> Iterator[Finding]:
    for key in settings:
        if key in _KEYS or not any(word in key.lower() for word in ("cpu", "manage", "reserv")):
            continue
        meant = closest(key, _KEYS, cutoff=0.9)
        # OpenShift decodes the settings first, in any case, and writes them out anew.
        if meant and (is_file or meant.lower() != key.lower()):
            yield UNREAD.at((key,), f"the kubelet does not read {quote(key)}", f"did you mean `{meant}`?")


def _values(settings: Json) -> Iterator[Finding]:
    for key, choices in _CHOICES.items():
        if (value := settings.get(key)) not in (None, "", *choices):
            # The memory manager gained a policy in 1.32. The other lists have stood still since 2020.
            may_be_new = key == "memoryManagerPolicy" and isinstance(value, str) and not near_miss(value, choices)
            help = suggest(str(value), choices)
            yield SETTING.at((key,), f"`{key}` cannot be {quote(value)}", help, error_if(not may_be_new))
    if (reserved := settings.get(_RESERVED)) in (None, ""):
        return
    if fault := cpu_lists.fault_of(reserved):
        yield SETTING.at((_RESERVED,), f"the kubelet cannot read `{_RESERVED}`: {fault}", cpu_lists.HELP)
    for key in ("systemReservedCgroup", "kubeReservedCgroup"):
        if settings.get(key):
            message = f"the kubelet does not take `{key}` together with `{_RESERVED}`"
            yield SETTING.at((key,), message, "reserve an amount of `cpu` in place of the list").as_warning()


def options(settings: Json, policy: object) -> Iterator[Finding]:
    """Checks the options of the CPU manager's policy. `policy` is None where the settings leave it open."""
    chosen = mapping_at(settings, _OPTIONS)
    path: FieldPath = (_OPTIONS,)
    if not chosen and settings.get(_OPTIONS) not in (None, {}):
        yield SETTING.at(path, f"`{_OPTIONS}` must be a mapping", f'write each as in `{FULL_CORES}: "true"`')
    if chosen and policy in (None, "none"):
        message = f"`{_OPTIONS}` needs `{_POLICY}: {STATIC}`"
        finding = SETTING.at(path, message, "set that policy, or remove the options", error_if(policy == "none"))
        finding.in_fragments = policy == "none"
        yield finding
    for name, value in chosen.items():
        if name not in _KNOWN_OPTIONS:
            is_typo = near_miss(name, _KNOWN_OPTIONS) is not None
            help = suggest(name, _KNOWN_OPTIONS)
            yield SETTING.at((*path, name), f"the static policy has no option {quote(name)}", help, error_if(is_typo))
        elif not isinstance(value, str) or value not in (*TRUE, *FALSE):
            message = f'`{name}` must be the string "true" or "false", not {quote(value)}'
            yield SETTING.at((*path, name), message, "write one of those, in quotes")
    enabled = [name for name in _KNOWN_OPTIONS if chosen.get(name) in TRUE]
    clashes = [(first, second) for first, second in combinations(enabled, 2) if {first, second} in _CLASHES]
    if _BY_SOCKET in enabled and settings.get("topologyManagerPolicy") == SINGLE_NUMA_NODE:
        clashes.append((SINGLE_NUMA_NODE, _BY_SOCKET))
    for first, second in clashes:
        message = f"the kubelet does not take `{second}` together with `{first}`"
        yield SETTING.at((*path, second), message, "choose one").as_warning()


def _reservations(settings: Json, context: Context) -> Iterator[Finding]:
    # A file that names no policy may be a drop-in.
    together = [settings, *(file for file in machines.kubelet_files(context) if _POLICY not in file)]
    if settings.get(_POLICY) == STATIC and not any(map(_reserves_cpus, together)):
        yield RESERVES_NOTHING.at((_POLICY,), "the static policy needs reserved CPUs, and none are")
    if settings.get("memoryManagerPolicy") == "Static" and not any(file.get("reservedMemory") for file in together):
        message = "the memory manager's `Static` policy needs reserved memory, and none is"
        yield RESERVES_NOTHING.at(("memoryManagerPolicy",), message, "set `reservedMemory`")


def _reserves_cpus(settings: Json) -> bool:
    """Returns whether the settings may reserve CPUs. An amount that we cannot read may be a variable."""
    written = (dig(settings, side, "cpu") for side in ("kubeReserved", "systemReserved"))
    return bool(settings.get(_RESERVED)) or any(amount and quantity.parse(amount) != 0 for amount in written)


_RULES = (SETTING, UNREAD, RESERVES_NOTHING, cpu_lists.ABSENT, beside_pooler.RULE)
check_file = Check(_check, on=kinds.KUBELET_FILE, rules=_RULES)
check_openshift = Check(_check, on=kinds.KUBELET_CONFIG, rules=_RULES)
