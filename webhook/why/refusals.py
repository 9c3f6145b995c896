"""Traces the API server's refusal of a pod to the object behind it, which the refusal often does not name."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.kube.limit_ranges import UNLIMITED
from webhook.kube.metadata import name_of
from webhook.kube.pods import Pod
from webhook.kube.status import has_ended
from webhook.model import amounts
from webhook.model.nodes import counted
from webhook.model.usage import namespace_of
from webhook.text import did_you_mean, listing, quote
from webhook.why.answer import Cause
from webhook.why.reads import Reads
from webhook.why.wording import describe, lasting, pod_name, quotation, some, started

_PREAMBLE = re.compile(r'^.*?[pP]ods? "[^"]*" is (forbidden|invalid): |^Error creating: |^create Pod .*? error: ')
_FIELDS = {
    "RuntimeClass": "runtimeClassName",
    "PriorityClass": "priorityClassName",
    "ServiceAccount": "serviceAccountName",
}
_ALWAYS_THERE = ("default", "system-cluster-critical", "system-node-critical")


class _Refused(NamedTuple):
    reads: Reads
    controller: Json
    said: str

    @property
    def namespace(self) -> str:
        return namespace_of(self.controller)

    @property
    def spec(self) -> Json:
        return mapping_at(self.controller, "spec", "template", "spec")

    @property
    def pods(self) -> str:
        return f"the pods of the {self.controller['kind']} {quote(name_of(self.controller))}"


def explained(reads: Reads, controller: Json, message: str) -> list[Cause]:
    refused = _Refused(reads, controller, _PREAMBLE.sub("", message, count=1))
    for pattern, explain in _KNOWN:
        if (match := re.search(pattern, refused.said)) and (causes := list(explain(refused, match))):
            return causes
    said = f"the API server refuses {refused.pods}: {quotation(refused.said)}"
    return [Cause("not-created", said, f"mend what that names; see {describe(controller)}")]


def foreseen(reads: Reads, controller: Json) -> Iterator[Cause]:
    """Finds the objects that its template names in vain, for when the controller's own word is not known."""
    refused = _Refused(reads, controller, "")
    for kind, field in _FIELDS.items():
        name, known = text_at(refused.spec, field), None
        if name and name not in _ALWAYS_THERE:
            known = reads.all(kind, refused.namespace * (kind == "ServiceAccount"))
        if known is not None and name not in map(name_of, known):
            yield _missing(refused, kind, name)


def _quota(refused: _Refused, match: re.Match[str]) -> Iterator[Cause]:
    requested, used, limited = (dict(pair.split("=", 1) for pair in part.split(",")) for part in match.groups()[1:])
    for key, wanted in requested.items():
        resource = re.sub(r"^(requests|limits)\.", "", key)
        asked, taken, most = (counted(resource, one.get(key, 0)) or 0 for one in (requested, used, limited))
        message = (
            f"the ResourceQuota {quote(match[1])} allows {limited.get(key)} of {quote(key)} in "
            f"{quote(refused.namespace)}, "
            f"and each of {refused.pods} needs {wanted}"
        )
        raise_it = f"have the quota raised to {amounts.shown(resource, taken + asked)}"
        if asked > most:
            yield Cause("quota-exceeded", message, f"ask for at most {limited.get(key)}, or {raise_it}")
            continue
        users = _users(refused, key, resource)
        message += f"; {used.get(key)} is in use" + f", by {some(users)}" * bool(users)
        less = f"ask for at most {amounts.shown(resource, most - taken)}, " * (most > taken)
        yield Cause(
            "quota-exceeded",
            message,
            f"stop pods that use {amounts.shown(resource, taken + asked - most)}, {less}or {raise_it}",
        )


def _users(refused: _Refused, key: str, resource: str) -> list[str]:
    def amount_of(raw: Json) -> int:
        pod = Pod.of(raw, refused.namespace)
        if key.startswith("limits."):
            return pod.totals(lambda container: amounts.all_counted(container.resources.limits))[resource]
        return amounts.of_pod(pod, UNLIMITED, {}, mapping_at(raw, "spec", "overhead")).get(resource, 0)

    live = (raw for raw in refused.reads.all("Pod", refused.namespace) or () if not has_ended(raw))
    using = sorted(((amount, raw) for raw in live if (amount := amount_of(raw))), key=lambda pair: -pair[0])
    now = refused.reads.now
    return [f"{pod_name(raw)} ({amounts.shown(resource, one)}{lasting(started(raw), now)})" for one, raw in using]


def _amounts_needed(refused: _Refused, match: re.Match[str]) -> Iterator[Cause]:
    message = f"the ResourceQuota {quote(match[1])} refuses {refused.pods}: they {quotation(match[2])}"
    yield Cause("quota-needs-amounts", message, "state those amounts in the template, or give a LimitRange defaults")


def _above_default(refused: _Refused, match: re.Match[str]) -> Iterator[Cause]:
    """Finds the LimitRange that gave a container a limit below its request."""
    containers = mappings_at(refused.spec, match["list"])
    container, resource = next(iter(containers[int(match["index"]) :]), {}), match["resource"]
    if dig(container, "resources", "limits", resource) is None:
        message = (
            f"{_ranges(refused, resource, 'default')} gives container {quote(container.get('name'))} a default "
            f"{quote(resource)} "
            f"limit of {match['limit']}, below its request of {match['request']}, so {refused.pods} are invalid"
        )
        yield Cause("limit-range", message, f"set its `resources.limits.{resource}` to {match['request']} or more")


def _out_of_bounds(refused: _Refused, match: re.Match[str]) -> Iterator[Cause]:
    field = {"maximum": "max", "minimum": "min"}.get(match["side"] or "", "maxLimitRequestRatio")
    message = (
        f"{_ranges(refused, match['resource'] or match['ratio'], field)} refuses {refused.pods}: "
        f"{quotation(refused.said)}"
    )
    yield Cause("limit-range", message, "keep within that, or have the LimitRange changed")


def _ranges(refused: _Refused, resource: str, field: str) -> str:
    def sets_it(raw: Json) -> bool:
        return any(resource in mapping_at(item, field) for item in mappings_at(raw, "spec", "limits"))

    names = [name_of(raw) for raw in refused.reads.all("LimitRange", refused.namespace) or () if sets_it(raw)]
    return f"the LimitRange {listing(names)}" if names else "a LimitRange"


def _pod_security(refused: _Refused, match: re.Match[str]) -> Iterator[Cause]:
    message = (
        f"the namespace {quote(refused.namespace)} enforces the Pod Security level {quote(match[1])}, which forbids "
        f"{refused.pods} to have {quotation(match[2], 900)}"
    )
    step = "change that in the template, or use a namespace whose `pod-security.kubernetes.io/enforce` allows it"
    yield Cause("pod-security", message, step)


def _named_in_vain(refused: _Refused, match: re.Match[str]) -> Iterator[Cause]:
    assert match.lastgroup
    yield _missing(refused, match.lastgroup, match[match.lastgroup])


def _missing(refused: _Refused, kind: str, name: str) -> Cause:
    namespace = refused.namespace * (kind == "ServiceAccount")
    others = [name_of(raw) for raw in refused.reads.all(kind, namespace) or ()]
    source = "name" if text_at(refused.spec, _FIELDS[kind]) else "are given, by a default or a webhook,"
    message = f"{refused.pods} {source} the {kind} {quote(name)}, which"
    if name in others:
        return Cause(
            "object-missing", f"{message} did not exist at the last try, and does now", "wait for the next try"
        )
    message += " does not exist" + f" in {quote(namespace)}" * bool(namespace)
    if namespace and (homes := [namespace_of(raw) for raw in refused.reads.all(kind) or () if name_of(raw) == name]):
        message += f", only in {listing(homes, 3)}"
    help = did_you_mean(name, others, "there are")
    return Cause("object-missing", message, f"create it, or correct `{_FIELDS[kind]}`" + f"; {help}" * bool(help))


def _denied(refused: _Refused, match: re.Match[str]) -> Iterator[Cause]:
    by = (
        f"the admission webhook {quote(match['hook'])}"
        if match["hook"]
        else f"the ValidatingAdmissionPolicy {quote(match['policy'])}"
    )
    is_ours = (match["hook"] or "").endswith(".hwadmit.io")
    step = "`hwadmit check` on the manifest names the line and the fix" if is_ours else "mend that, or ask who runs it"
    yield Cause("admission-denied", f"{by} refuses {refused.pods}: {quotation(match['words'], 900)}", step)


def _unreachable(refused: _Refused, match: re.Match[str]) -> Iterator[Cause]:
    message = (
        f"the API server cannot call the webhook {quote(match[1])}, and refuses {refused.pods}: {quotation(match[2])}"
    )
    step = "run `hwadmit doctor`" if match[1].endswith(".hwadmit.io") else "see the pods behind that webhook's Service"
    yield Cause("admission-unreachable", message, step)


_PAIRS = r"([^\s,=]+=[^\s,]+(?:,[^\s,=]+=[^\s,]+)*)"
# A webhook may say anything, so it comes first.
_KNOWN: list[tuple[str, Callable[[_Refused, re.Match[str]], Iterator[Cause]]]] = [
    (
        r"""(?s)(?:admission webhook "(?P<hook>[^"]+)" denied the request"""
        r"""|ValidatingAdmissionPolicy '(?P<policy>[^']+)'"""
        r".*? denied request):? ?(?P<words>.*)",
        _denied,
    ),
    (r'(?s)failed calling webhook "([^"]+)": (.*)', _unreachable),
    (rf"exceeded quota: (\S+), requested: {_PAIRS}, used: {_PAIRS}, limited: {_PAIRS}", _quota),
    (r"failed quota: (\S+): (must specify .*)", _amounts_needed),
    (
        r"spec\.(?P<list>containers|initContainers)\[(?P<index>\d{1,4})\]\.resources\.requests\S*: Invalid value: "
        r'"(?P<request>[^"]+)": must be (?:less than or )?equal to (?P<resource>\S+) limit of (?P<limit>[\w.]+)',
        _above_default,
    ),
    (
        r"(?P<side>maximum|minimum) (?P<resource>\S+) usage per |(?P<ratio>[^\s\[]+) max limit to request ratio",
        _out_of_bounds,
    ),
    (r'violates PodSecurity "([^"]+)": (.*)', _pod_security),
    (
        r'RuntimeClass "(?P<RuntimeClass>[^"]+)" not found|no PriorityClass with name (?P<PriorityClass>\S+) was found'
        r'|serviceaccount "(?P<ServiceAccount>[^"]+)" not found',
        _named_in_vain,
    ),
]
