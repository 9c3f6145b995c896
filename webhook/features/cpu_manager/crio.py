"""Checks CRI-O's annotations for pinned containers, which it drops or ignores without a word."""

import re
from collections.abc import Iterator
from dataclasses import replace

from webhook.api.builtin import POD, RUNTIME_CLASS, WORKLOAD, Workload
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, error, error_if, warning
from webhook.api.match import KEYS, PodField
from webhook.features.cpu_manager import signs
from webhook.features.cpu_manager.signs import C_STATES, CRIO_ANNOTATIONS, GOVERNOR, IRQ, LOAD_BALANCING, QUOTA, SHARED
from webhook.fields import FieldPath, mapping_at
from webhook.hardware.cpu import amounts
from webhook.hardware.cpu.kinds import CLASS_PREFIX, PROFILE
from webhook.kube.pods import Pod
from webhook.text import closest, quote, suggest

ANNOTATION = warning(
    id="crio-annotation",
    summary="One of CRI-O's CPU annotations does nothing",
    why="CRI-O ignores a misspelt name, a value that it does not know, and the name of a container that the pod does "
    "not have. It never sees an annotation on the workload around the pod.",
    fix="correct it, and put it under the pod template's `metadata.annotations`",
    in_fragments=True,
)
POWER = error(
    id="crio-power-setting",
    summary="CRI-O cannot apply a C-state or governor annotation",
    why="A pinned container then fails to start. It is a warning where CRI-O may not act on the annotation, and for "
    "a governor that we do not know.",
    fix="write `enable`, `disable`, or `max_latency:N` with N microseconds above 0",
)
CLASS = warning(
    id="crio-runtime-class",
    summary="A pod lacks the runtime class that allows CRI-O's CPU annotations",
    why="CRI-O drops them unless the pod's handler lists them in `allowed_annotations`. Each PerformanceProfile makes "
    "such a class, `performance-<its name>`. A site may also allow them on its default handler.",
    fix="set `runtimeClassName` to `performance-<the profile's name>`",
)

_VALUES = {
    LOAD_BALANCING: ("disable", "true"),
    QUOTA: ("disable", "true"),
    IRQ: ("disable", "true", "housekeeping"),
    SHARED: ("enable",),
}
_GOVERNORS = ("performance", "powersave", "schedutil", "ondemand", "conservative", "userspace")
_C_STATE = r"enable|disable|max_latency:\+?0*[1-9][0-9]*"
_PLAIN_HANDLERS = ("runc", "crun", "nvidia")
_RESEMBLING = "(?i)^(cpu|irq)[a-z_-]*[.]cri-?o[.]io"  # read alike by Python and CEL


FIELDS = [
    PodField(
        ("metadata", "annotations", KEYS), contains=domain, sent_if=f"x.contains('o.io') && x.matches('{_RESEMBLING}')"
    )
    for domain in ("crio.io", "cri-o.io")
]


def _path(key: str) -> FieldPath:
    return "metadata", "annotations", key


@check(on=POD, rules=[ANNOTATION, POWER])
def check_annotations(pod: Pod, context: Context) -> Iterator[Finding]:
    for key, value in pod.annotations.items():
        if "o.io" not in key or not re.match(_RESEMBLING, key):
            continue
        name, slash, container = key.partition("/")
        if name not in CRIO_ANNOTATIONS:
            if meant := closest(name, CRIO_ANNOTATIONS, cutoff=0.85):
                yield ANNOTATION.at(_path(key), f"CRI-O does not read {quote(key)}", f"did you mean `{meant}`?")
        elif name in _VALUES:
            yield from _of_switch(pod, key, value)
        elif slash:
            message = f"`{name}` is for the whole pod, so CRI-O does not read it with {quote(slash + container)}"
            yield ANNOTATION.at(_path(key), message, "leave the container's name out")
        elif name == GOVERNOR and value and value not in _GOVERNORS:
            message = f"Linux has no governor {quote(value)}, so a pinned container fails to start"
            yield POWER.at(_path(key), message, suggest(value, _GOVERNORS)).as_warning()
        elif name == C_STATES and not re.fullmatch(_C_STATE, value):
            message = f"`{name}` cannot be {quote(value)}, so a pinned container fails to start"
            yield POWER.at(_path(key), message, severity=error_if(_is_acted_on(pod, context)))


def _of_switch(pod: Pod, key: str, value: str) -> Iterator[Finding]:
    name, slash, container = key.partition("/")
    names = [container.name for _, container in pod.all_containers()]
    if value not in (*_VALUES[name], signs.AS_USUAL[name]):
        yield ANNOTATION.at(_path(key), f"CRI-O ignores {quote(value)} for `{name}`", f"write `{_VALUES[name][0]}`")
    if slash and container not in names:
        message = f"the pod has no container {quote(container)}, so {quote(key)} does nothing"
        yield replace(ANNOTATION.at(_path(key), message, suggest(container, names)), in_fragments=False)
    elif name == SHARED and not slash:
        yield ANNOTATION.at(_path(key), f"`{name}` names no container", f"write `{name}/<the container's name>`")


def _is_acted_on(pod: Pod, context: Context) -> bool:
    defaults = amounts.defaults_for(pod, context)
    is_pinned = defaults is not None and amounts.pinned(pod, amounts.of(pod, defaults))
    return bool(is_pinned) and signs.handler_of(pod, context) == signs.HANDLER


@check(on=POD, rules=[CLASS])
def check_class(pod: Pod, context: Context) -> Iterator[Finding]:
    name, requests = pod.spec.runtime_class or "", signs.crio_requests(pod)
    if not (requests or name.startswith(CLASS_PREFIX)):
        return
    handler, classes = signs.handler_of(pod, context), context.table(RUNTIME_CLASS)
    profiles = sorted(name for _, name in context.table(PROFILE).names())
    of_profiles = (CLASS_PREFIX + name for name in profiles)
    known = sorted({*of_profiles, *(name for _, name in classes.names() if _is_performance_class(name, context))})
    # The GPU class counts as none, in the same words, since we may be the ones who added it.
    if requests and (not name or (handler or name).startswith(_PLAIN_HANDLERS)):
        message = f"CRI-O drops {quote(requests[0])}, as the pod has no `runtimeClassName` that allows it"
        help = f"set `runtimeClassName` to {' or '.join(map(quote, known[:3]))}" if known else None
        yield CLASS.at(_path(requests[0]), message, help)
    elif handler is None and (meant := _profile_meant(name, profiles)):
        message = f"no known PerformanceProfile makes the runtime class {quote(name)}"
        yield CLASS.at(("spec", "runtimeClassName"), message, f"did you mean {quote(CLASS_PREFIX + meant)}?")


def _profile_meant(class_name: str, profiles: list[str]) -> str | None:
    """Names the profile that a class nearly matches. Another name may be that of a profile which is kept elsewhere."""
    if class_name in profiles:
        return class_name
    return closest(class_name.removeprefix(CLASS_PREFIX), profiles, cutoff=0.8) if profiles else None


def _is_performance_class(name: str, context: Context) -> bool:
    runtime_class = context.table(RUNTIME_CLASS).get(name)
    return runtime_class is not None and runtime_class.handler == signs.HANDLER


@check(on=WORKLOAD, rules=[ANNOTATION])
def check_workload(workload: Workload, context: Context) -> Iterator[Finding]:
    for key in mapping_at(workload.raw, "metadata", "annotations") if workload.path else ():
        if key.partition("/")[0] in CRIO_ANNOTATIONS and key not in workload.pod.annotations:
            message = f"{quote(key)} is on the {workload.kind.name} itself, so it never reaches the pods"
            yield replace(ANNOTATION.at(_path(key), message), in_fragments=False)
