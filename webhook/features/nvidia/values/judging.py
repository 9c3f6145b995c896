"""Holds a release's values to its chart's table of keys, and to the combinations that it cannot take."""

from collections.abc import Iterable, Iterator

from webhook.api.findings import Finding
from webhook.features.nvidia.values import conflicts, key_names, key_types
from webhook.features.nvidia.values.conflicts import OVERRIDDEN, Conflict
from webhook.features.nvidia.values.reading import Values

RULES = (*key_names.RULES, key_types.WRONG_TYPE, OVERRIDDEN)


def findings(values: Values, known: Iterable[Conflict]) -> Iterator[Finding]:
    yield from key_names.findings(values)
    yield from key_types.findings(values)
    yield from conflicts.findings(values, known)
