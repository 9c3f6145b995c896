"""Checks the DeviceClass that a request names."""

import re
from collections.abc import Iterable, Iterator

from webhook.api.context import Context
from webhook.api.findings import Cause, Finding, warning
from webhook.hardware.dra import nvidia
from webhook.hardware.dra.claims import DEVICE_CLASS, Claim
from webhook.hardware.dra.device_classes import find
from webhook.text import quote, suggest

UNKNOWN = warning(
    id="dra-class-unknown",
    summary="A claim names a DeviceClass that does not exist",
    why="The API server accepts the claim, and its pods stay Pending. Classes come with drivers' charts, so in files "
    "only a near miss of a known name is reported.",
    fix="name a class that `kubectl get deviceclasses` lists",
)


def near_miss(name: str, known: Iterable[str]) -> str | None:
    """Finds the known name that was probably meant.

    Stricter than `closest`: the names of sibling classes and drivers are much alike too.
    """
    from rapidfuzz.distance import OSA  # slow to import, and a clean file never needs it

    for candidate in known:
        most_typos = 2 if name.partition(".")[0] == candidate.partition(".")[0] else 1
        is_sibling = re.findall("[0-9]+", name) != re.findall("[0-9]+", candidate)
        if (
            name != candidate
            and not is_sibling
            and OSA.distance(name.lower(), candidate, score_cutoff=most_typos) <= most_typos
        ):
            return candidate
    return None


def check_names(claim: Claim, context: Context) -> Iterator[Finding]:
    table = context.table(DEVICE_CLASS)
    for option in claim.options:
        name = option.class_name
        if not name or "/" in name or find(name, context):  # the API server refuses the first two
            continue
        known = sorted(name for _, name in table.names())
        path, message = (*option.path, "deviceClassName"), f"there is no DeviceClass {quote(name)}"
        if meant := near_miss(name, [*known, *nvidia.CLASSES]):
            yield UNKNOWN.at(path, message, f"did you mean {quote(meant)}?", cause=Cause.DISAGREEMENT)
        elif table and table.is_listed():  # a cluster that serves only a beta lists nothing
            yield UNKNOWN.at(path, message, suggest(name, known, "the cluster has"), cause=Cause.DISAGREEMENT)
