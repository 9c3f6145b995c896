"""Explains a ResourceQuota's refusal: who uses the quota, and how much would do."""

import re
from collections.abc import Iterator

from webhook.fields import Json, dig, mappings_at, text_at
from webhook.kube.label_selectors import holds
from webhook.kube.metadata import name_of
from webhook.kube.pods import Pod
from webhook.kube.status import has_ended
from webhook.model import amounts
from webhook.model.nodes import counted
from webhook.model.selectors import values_of
from webhook.text import listing, quote
from webhook.why import holders
from webhook.why.answer import Cause
from webhook.why.holders import Holder
from webhook.why.refused import Refused, limit_ranges
from webhook.why.wording import quotation, some


def exceeded(refused: Refused, match: re.Match[str]) -> Iterator[Cause]:
    requested, used, limited = (dict(pair.split("=", 1) for pair in part.split(",")) for part in match.groups()[1:])
    for key in requested:
        yield _of_one_key(refused, match[1], key, [one.get(key, "0") for one in (requested, used, limited)])


def _of_one_key(refused: Refused, quota: str, key: str, written: list[str]) -> Cause:
    """Explains one key, of which the amounts are written as requested, used and limited."""
    resource = re.sub(r"^(requests\.|limits\.|count/(?=pods$))", "", key)
    asked, taken, most = (counted(resource, one) or 0 for one in written)
    is_of_pods = resource in ("pods", "cpu", "memory") or (key != resource and "storage" not in key.split("."))
    scopes = _scopes(refused.reads.named("ResourceQuota", quota, refused.namespace))

    message = f"the ResourceQuota {quote(quota)} allows {written[2]} of {quote(key)} in {quote(refused.namespace)}"
    if scopes:
        message += f" for the scope {listing([' '.join([name, *values]) for name, values in scopes.items()])}"
    needing = f"each of {refused.pods} needs" if is_of_pods else f"{refused.pods} need objects that take"
    message += f", and {needing} {written[0]}{_defaulted(refused, key, resource)}"
    steps = [f"have the quota raised to {amounts.shown(resource, taken + asked)}"]
    if is_of_pods and most > taken:
        steps.insert(0, f"ask for at most {amounts.shown(resource, most - taken)}")
    if asked > most:
        return Cause("quota-exceeded", message, ", or ".join(steps))

    users = _users(refused, key, resource, scopes) if is_of_pods else []
    message += f"; {written[1]} is used"
    if users:
        message += f", by {some([one.told(resource, refused.reads.now) for one in users])}"
    if rollout := holders.stuck_rollout(refused.namespace, name_of(refused.controller), users, "quota"):
        return Cause("quota-exceeded", message, f"{rollout.next}, as the old pod holds it")
    how = ", as by deleting finished pods" if key == "count/pods" else ""
    steps.insert(0, f"free {amounts.shown(resource, taken + asked - most)}{how}")
    return Cause("quota-exceeded", message, ", or ".join(steps))


def _scopes(quota: Json | None) -> dict[str, tuple[str, ...]]:
    expressions = mappings_at(quota, "spec", "scopeSelector", "matchExpressions")
    plain = values_of({"values": dig(quota, "spec", "scopes")})
    return dict.fromkeys(plain, ()) | {
        text_at(one, "scopeName"): (text_at(one, "operator"), *values_of(one)) for one in expressions
    }


def _defaulted(refused: Refused, key: str, resource: str) -> str:
    is_limit = key.startswith("limits.")
    sides = ("limits",) if is_limit else ("limits", "requests")
    is_stated = all(
        any(dig(one, "resources", side, resource) for side in sides) for one in mappings_at(refused.spec, "containers")
    )
    source = (
        "" if is_stated else limit_ranges(refused, resource, "default" if is_limit else "defaultRequest", unknown="")
    )
    return f", by a default of {source}" if source else ""


def _users(refused: Refused, key: str, resource: str, scopes: dict[str, tuple[str, ...]]) -> list[Holder]:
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


def amounts_needed(refused: Refused, match: re.Match[str]) -> Iterator[Cause]:
    message = f"the ResourceQuota {quote(match[1])} refuses {refused.pods}: they {quotation(match[2])}"
    yield Cause("quota-needs-amounts", message, "state those amounts in the template, or give a LimitRange defaults")
