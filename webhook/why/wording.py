"""Words the things that causes of every stage mention."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from itertools import islice

from webhook.fields import Json, text_at
from webhook.kube.metadata import name_of
from webhook.model.usage import namespace_of
from webhook.text import listing, plural, quote, shorten

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def pod_name(pod: Json) -> str:
    return quote(f"{namespace_of(pod)}/{name_of(pod)}")


def node_names(names: Collection[str]) -> str:
    return listing(names, 3)


def some(parts: Sequence[str], most: int = 4) -> str:
    shown = ", ".join(islice(parts, most))
    return shown if len(parts) <= most else f"{shown} and {len(parts) - most} more"


def _age_of(stamp: str, now: datetime) -> timedelta | None:
    try:
        return max(now - datetime.fromisoformat(stamp), timedelta())
    except (ValueError, TypeError):
        return None


def lasting(stamp: str, now: datetime) -> str:
    """Says for how long something has been so, as in " for 19 days". It is empty if that is not known."""
    if (age := _age_of(stamp, now)) is None:
        return ""
    seconds = int(age.total_seconds())
    if seconds < 120:  # seconds would only make two answers differ
        return " for under two minutes"
    unit, size = next((unit, size) for unit, size in _UNITS if seconds >= 2 * size)
    return f" for {plural(seconds // size, unit)}"


def started(pod: Json) -> str:
    return text_at(pod, "status", "startTime") or text_at(pod, "metadata", "creationTimestamp")


def quotation(text: str, longest: int = 400) -> str:
    """Quotes what another program said, on one line."""
    return f'"{shorten(" ".join(text.split()), longest)}"'


def describe(raw: Json) -> str:
    return f"`kubectl -n {namespace_of(raw)} describe {raw['kind'].lower()} {name_of(raw)}`"
