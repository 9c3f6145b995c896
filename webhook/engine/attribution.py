"""Decides whom to tell of a mistake, and how loudly. It is the only step that knows which front end is asking."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from webhook.api.cross_object import AlikeObjectsField, CrossObjectFinding
from webhook.api.findings import Cause, Finding, Rule
from webhook.api.kinds import Kind, ObjectId


class Batch(NamedTuple):
    """Holds the objects that are judged together."""

    judged: Collection[ObjectId | None] = ()
    complete: bool = False  # no more are on their way, so a disagreement is here to stay
    dry_run: bool = False  # what would settle a disagreement may have been sent too, and is not stored either


def attribute(
    results: Iterable[Finding | CrossObjectFinding], kind: Kind[Any] | None, batch: Batch
) -> Iterator[Finding]:
    """Returns the findings for an object of this kind, from its checks' results."""
    for result in results:
        for finding in _told(result, kind, batch) if isinstance(result, CrossObjectFinding) else (result,):
            yield finding if _may_refuse(finding.cause, kind, batch) else finding.as_warning()


def without_explained(
    results: list[Finding | CrossObjectFinding], rules: Mapping[str, Rule]
) -> list[Finding | CrossObjectFinding]:
    """Drops each of a pod's findings for which another gives the reason."""
    if len(results) < 2:
        return results
    findings = [result for result in results if isinstance(result, Finding)]
    explained = {(symptom.id, finding.path) for finding in findings for symptom in rules[finding.rule].explains}
    explained_anywhere = {id for id, _ in explained if rules[id].is_about_whole_pod}

    def is_explained(finding: Finding) -> bool:
        paths = (finding.path, *finding.other_paths)
        return finding.rule in explained_anywhere or any((finding.rule, path) in explained for path in paths)

    return [result for result in results if isinstance(result, CrossObjectFinding) or not is_explained(result)]


def _told(result: CrossObjectFinding, kind: Kind[Any] | None, batch: Batch) -> Iterator[Finding]:
    """Tells a mistake at the first of its places that is being judged."""
    if any(repeat in batch.judged for repeat in result.repeats):
        for hidden in result.hidden:
            yield from _told(hidden, kind, batch)
        return
    untold: Sequence[str] = next((place.names for place in result.places if isinstance(place, AlikeObjectsField)), ())
    for place in result.places:
        if place.kind is kind:
            yield result.told_at(place, untold)
            return
        if isinstance(place, AlikeObjectsField):
            untold = [name for name in untold if place.kind.identify(name) not in batch.judged]
            if not untold:
                return
        elif place.kind.identify(place.name, place.namespace) in batch.judged:
            return


def _may_refuse(cause: Cause, kind: Kind[Any] | None, batch: Batch) -> bool:
    if cause is Cause.OWN or batch.complete:
        return True
    if cause is Cause.DISAGREEMENT and batch.dry_run:
        return False
    return kind is not None and cause in kind.refused_for
