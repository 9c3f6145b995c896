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
