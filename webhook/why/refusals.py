"""Traces the API server's refusal of a pod to the object behind it, which the refusal often does not name."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.kube.label_selectors import holds
from webhook.kube.metadata import name_of
from webhook.kube.pods import Pod
from webhook.kube.status import has_ended
from webhook.model import amounts
from webhook.model.nodes import counted
from webhook.model.selectors import values_of
from webhook.model.usage import namespace_of
from webhook.text import did_you_mean, listing, quote
from webhook.why import holders
from webhook.why.answer import Cause
from webhook.why.holders import Holder
from webhook.why.reads import Reads
from webhook.why.wording import describe, quotation, some

_PREAMBLE = re.compile(r'^.*?\S "[^"]*" is (forbidden|invalid): |^Error creating: |^create Pod .*? error: ')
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
        _, kind, name = holders.owner_of(self.controller)
        if kind != "Deployment":
            kind, name = self.controller["kind"], name_of(self.controller)
        return f"the pods of the {kind} {quote(name)}"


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
    scopes = _scopes(refused.reads.named("ResourceQuota", match[1], refused.namespace))
    for key, wanted in requested.items():
        resource = re.sub(r"^(requests\.|limits\.|count/(?=pods$))", "", key)
        asked, taken, most = (counted(resource, one.get(key, 0)) or 0 for one in (requested, used, limited))
        is_of_pods = resource in ("pods", "cpu", "memory") or (key != resource and "storage" not in key.split("."))
        message = (
            f"the ResourceQuota {quote(match[1])} allows {limited.get(key)} of {quote(key)} in "
            f"{quote(refused.namespace)}"
            + (
                f" for the scope {listing([' '.join([name, *values]) for name, values in scopes.items()])}"
                if scopes
                else ""
            )
            + f", and {'each of ' * is_of_pods}{refused.pods} {'needs' if is_of_pods else 'need objects that take'} "
            f"{wanted}" + _defaulted(refused, key, resource)
        )
        raise_it = f"have the quota raised to {amounts.shown(resource, taken + asked)}"
        less = f"ask for at most {amounts.shown(resource, most - taken)}, or " if is_of_pods and most > taken else ""
        if asked > most:
            yield Cause("quota-exceeded", message, less + raise_it)
            continue
        users = _users(refused, key, resource, scopes) if is_of_pods else []
        told = some([one.told(resource, refused.reads.now) for one in users])
        message += f"; {used.get(key)} is used" + (f", by {told}" if told else "")
        rollout = holders.stuck_rollout(refused.namespace, name_of(refused.controller), users, "quota")
        freeing = f"free {amounts.shown(resource, taken + asked - most)}" + (
            ", as by deleting finished pods" if key == "count/pods" else ""
        )
        yield Cause(
            "quota-exceeded",
            message,
            f"{rollout.next}, as the old pod holds it" if rollout else f"{freeing}, or {less}{raise_it}",
        )


def _scopes(quota: Json | None) -> dict[str, tuple[str, ...]]:
    expressions = mappings_at(quota, "spec", "scopeSelector", "matchExpressions")
    plain = values_of({"values": dig(quota, "spec", "scopes")})
    return dict.fromkeys(plain, ()) | {
        text_at(one, "scopeName"): (text_at(one, "operator"), *values_of(one)) for one in expressions
    }


def _defaulted(refused: _Refused, key: str, resource: str) -> str:
    is_limit = key.startswith("limits.")
    sides = ("limits",) if is_limit else ("limits", "requests")
    is_stated = all(
        any(dig(one, "resources", side, resource) for side in sides) for one in mappings_at(refused.spec, "containers")
    )
    source = "" if is_stated else _ranges(refused, resource, "default" if is_limit else "defaultRequest", unknown="")
    return f", by a default of {source}" if source else ""


def _users(refused: _Refused, key: str, resource: str, scopes: dict[str, tuple[str, ...]]) -> list[Holder]:
    """Lists the pods that a quota counts. With a scope other than PriorityClass, we name none."""
    pods = refused.reads.all("Pod", refused.namespace) or []
    if scopes.keys() - {"PriorityClass"}:
        return []
    if scopes:
        operator, *classes = scopes["PriorityClass"] or ("Exists",)
        pods = [raw for raw in pods if holds(operator, classes, text_at(raw, "spec", "priorityClassName") or None)]
    if key == "count/pods":
        return [Holder(1, raw) for raw in pods]
    if not key.startswith("limits."):
        return holders.among(pods, resource)
    limits = ((Pod.of(raw, "").totals(lambda one: amounts.all_counted(one.resources.limits)), raw) for raw in pods)
    return holders.ranked(Holder(totals[resource], raw) for totals, raw in limits if not has_ended(raw))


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


def _ranges(refused: _Refused, resource: str, field: str, unknown: str = "a LimitRange") -> str:
    def sets_it(raw: Json) -> bool:
        return any(resource in mapping_at(item, field) for item in mappings_at(raw, "spec", "limits"))

    names = [name_of(raw) for raw in refused.reads.all("LimitRange", refused.namespace) or () if sets_it(raw)]
    return f"the LimitRange {listing(names)}" if names else unknown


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
    message += " does not exist" + (f" in {quote(namespace)}" if namespace else "")
    if namespace and (homes := [namespace_of(raw) for raw in refused.reads.all(kind) or () if name_of(raw) == name]):
        message += f", only in {listing(homes, 3)}"
    help = did_you_mean(name, others, "there are")
    return Cause("object-missing", message, f"create it, or correct `{_FIELDS[kind]}`" + (f"; {help}" if help else ""))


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
