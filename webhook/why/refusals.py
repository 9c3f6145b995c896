"""Traces the API server's refusal of a pod to the object behind it, which the refusal often does not name."""

import re
from collections.abc import Callable, Iterator

from webhook.fields import Json, dig, mappings_at, text_at
from webhook.kube.metadata import name_of
from webhook.model.usage import namespace_of
from webhook.text import did_you_mean, listing, quote
from webhook.why import quotas
from webhook.why.answer import Cause
from webhook.why.reads import Reads
from webhook.why.refused import Refused, limit_ranges
from webhook.why.wording import describe, quotation

_PREAMBLE = re.compile(r'^.*?\S "[^"]*" is (forbidden|invalid): |^Error creating: |^create Pod .*? error: ')
_FIELDS = {
    "RuntimeClass": "runtimeClassName",
    "PriorityClass": "priorityClassName",
    "ServiceAccount": "serviceAccountName",
}
_ALWAYS_THERE = ("default", "system-cluster-critical", "system-node-critical")


def explained(reads: Reads, controller: Json, message: str) -> list[Cause]:
    refused = Refused(reads, controller, _PREAMBLE.sub("", message, count=1))
    for pattern, explain in _KNOWN:
        if (match := re.search(pattern, refused.said)) and (causes := list(explain(refused, match))):
            return causes
    said = f"the API server refuses {refused.pods}: {quotation(refused.said)}"
    return [Cause("not-created", said, f"mend what that names; see {describe(controller)}")]


def foreseen(reads: Reads, controller: Json) -> Iterator[Cause]:
    """Finds the objects that its template names in vain, for when the controller's own word is not known."""
    refused = Refused(reads, controller, "")
    for kind, field in _FIELDS.items():
        name, known = text_at(refused.spec, field), None
        if name and name not in _ALWAYS_THERE:
            known = reads.all(kind, refused.namespace * (kind == "ServiceAccount"))
        if known is not None and name not in map(name_of, known):
            yield _missing(refused, kind, name)


def _above_default(refused: Refused, match: re.Match[str]) -> Iterator[Cause]:
    """Finds the LimitRange that gave a container a limit below its request."""
    containers = mappings_at(refused.spec, match["list"])
    container, resource = next(iter(containers[int(match["index"]) :]), {}), match["resource"]
    if dig(container, "resources", "limits", resource) is None:
        message = (
            f"{limit_ranges(refused, resource, 'default')} gives container {quote(container.get('name'))} a default "
            f"{quote(resource)} "
            f"limit of {match['limit']}, below its request of {match['request']}, so {refused.pods} are invalid"
        )
        yield Cause("limit-range", message, f"set its `resources.limits.{resource}` to {match['request']} or more")


def _out_of_bounds(refused: Refused, match: re.Match[str]) -> Iterator[Cause]:
    field = {"maximum": "max", "minimum": "min"}.get(match["side"] or "", "maxLimitRequestRatio")
    message = (
        f"{limit_ranges(refused, match['resource'] or match['ratio'], field)} refuses {refused.pods}: "
        f"{quotation(refused.said)}"
    )
    yield Cause("limit-range", message, "keep within that, or have the LimitRange changed")


def _pod_security(refused: Refused, match: re.Match[str]) -> Iterator[Cause]:
    message = (
        f"the namespace {quote(refused.namespace)} enforces the Pod Security level {quote(match[1])}, which forbids "
        f"{refused.pods} to have {quotation(match[2], 900)}"
    )
    step = "change that in the template, or use a namespace whose `pod-security.kubernetes.io/enforce` allows it"
    yield Cause("pod-security", message, step)


def _named_in_vain(refused: Refused, match: re.Match[str]) -> Iterator[Cause]:
    assert match.lastgroup
    yield _missing(refused, match.lastgroup, match[match.lastgroup])


def _missing(refused: Refused, kind: str, name: str) -> Cause:
    namespace = refused.namespace * (kind == "ServiceAccount")
    others = [name_of(raw) for raw in refused.reads.all(kind, namespace) or ()]
    source = "name" if text_at(refused.spec, _FIELDS[kind]) else "are given, by a default or a webhook,"
    message = f"{refused.pods} {source} the {kind} {quote(name)}, which"
    if name in others:
        return Cause(
            "object-missing", f"{message} did not exist at the last try, and does now", "wait for the next try"
        )
    message += " does not exist" + (f" in {quote(namespace)}" if namespace else "")
    if namespace and (homes := [namespace_of(raw) for raw in refused.reads.all(kind) or () if name_of(raw) == name]):
        message += f", only in {listing(homes, 3)}"
    help = did_you_mean(name, others, "there are")
    return Cause("object-missing", message, f"create it, or correct `{_FIELDS[kind]}`" + (f"; {help}" if help else ""))


def _denied(refused: Refused, match: re.Match[str]) -> Iterator[Cause]:
    by = (
        f"the admission webhook {quote(match['hook'])}"
        if match["hook"]
        else f"the ValidatingAdmissionPolicy {quote(match['policy'])}"
    )
    is_ours = (match["hook"] or "").endswith(".hwadmit.io")
    step = "`hwadmit check` on the manifest names the line and the fix" if is_ours else "mend that, or ask who runs it"
    yield Cause("admission-denied", f"{by} refuses {refused.pods}: {quotation(match['words'], 900)}", step)


def _unreachable(refused: Refused, match: re.Match[str]) -> Iterator[Cause]:
    message = (
        f"the API server cannot call the webhook {quote(match[1])}, and refuses {refused.pods}: {quotation(match[2])}"
    )
    step = "run `hwadmit doctor`" if match[1].endswith(".hwadmit.io") else "see the pods behind that webhook's Service"
    yield Cause("admission-unreachable", message, step)


_PAIRS = r"([^\s,=]+=[^\s,]+(?:,[^\s,=]+=[^\s,]+)*)"
# A webhook may say anything, so it comes first.
_KNOWN: list[tuple[str, Callable[[Refused, re.Match[str]], Iterator[Cause]]]] = [
    (
        r"""(?s)(?:admission webhook "(?P<hook>[^"]+)" denied the request"""
        r"""|ValidatingAdmissionPolicy '(?P<policy>[^']+)'"""
        r".*? denied request):? ?(?P<words>.*)",
        _denied,
    ),
    (r'(?s)failed calling webhook "([^"]+)": (.*)', _unreachable),
    (rf"exceeded quota: (\S+), requested: {_PAIRS}, used: {_PAIRS}, limited: {_PAIRS}", quotas.exceeded),
    (r"failed quota: (\S+): (must specify .*)", quotas.amounts_needed),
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
