"""Decides whom to tell of a mistake, and how loudly. It is the only step that knows which front end is asking."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from webhook.api.findings import Cause, Finding
from webhook.api.kinds import Kind, ObjectId
from webhook.api.mistakes import Group, Mistake


class Batch(NamedTuple):
    """The objects that are judged together."""

    judged: Collection[ObjectId] = ()
    complete: bool = False  # no more are on their way, so a disagreement is here to stay
    dry_run: bool = False  # what would settle a disagreement may have been sent too, and is not stored either


def attribute(stated: Iterable[Finding | Mistake], kind: Kind | None, batch: Batch) -> Iterator[Finding]:
    """The findings for an object of this kind, from what its checks stated."""
    for each in stated:
        for finding in _told(each, kind, batch) if isinstance(each, Mistake) else (each,):
            yield finding if _may_refuse(finding.cause, kind, batch) else finding.as_warning()


def _told(mistake: Mistake, kind: Kind | None, batch: Batch) -> Iterator[Finding]:
    """A mistake goes to the first of its places that is being judged."""
    if any(each in batch.judged for each in mistake.repeats):
        for hidden in mistake.hidden:
            yield from _told(hidden, kind, batch)
        return
    untold: Sequence[str] = next((place.names for place in mistake.places if isinstance(place, Group)), ())
    for place in mistake.places:
        if place.kind is kind:
            yield mistake.told_at(place, untold)
            return
        if isinstance(place, Group):
            untold = [name for name in untold if place.kind.identify(name) not in batch.judged]
            if not untold:
                return
        elif place.kind.identify(place.name, place.namespace) in batch.judged:
            return


def _may_refuse(cause: Cause, kind: Kind | None, batch: Batch) -> bool:
    if cause is Cause.OWN or batch.complete:
        return True
    if cause is Cause.DISAGREEMENT and batch.dry_run:
        return False
    return kind is not None and cause in kind.refused_for
