"""Finds the combinations of values that a chart refuses, and those in which one key undoes another."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from webhook.api.findings import Finding, Rule, error, warning
from webhook.features.nvidia.values.reading import Values, paths_in

REFUSED = error(
    id="values-refused",
    summary="The chart of the GPU Operator or of the DRA driver refuses its values",
    why="Its templates test some combinations of values, and stop the install, as does a request above its limit. "
    "It is a warning where we do not know that the chart's version has the test.",
    fix="change one of the values that the message names",
)
OVERRIDDEN = warning(
    id="values-overridden",
    summary="One key in the values of an NVIDIA chart undoes another",
    why="The chart or its operator looks at the key only while another has a certain value. The install goes through, "
    "and the setting is lost without a word.",
    fix="change one of the two keys",
)


@dataclass(frozen=True)
class Conflict:
    rule: Rule
    when: str  # conditions, parted by spaces; the finding is at the key of the first
    message: str
    help: str
    since: str = ""  # of the chart's versions, where that does not follow from the keys
    until: str = ""


def findings(values: Values, conflicts: Iterable[Conflict]) -> Iterator[Finding]:
    for conflict in conflicts:
        conditions = conflict.when.split()
        if _is_of_the_version(conflict, values) and all(
            values.holds(condition) and values.is_settled(condition) for condition in conditions
        ):
            first, *others = (path for condition in conditions for path in paths_in(condition))
            finding = replace(conflict.rule.at(first, conflict.message, conflict.help), other_paths=others)
            yield finding.as_warning() if values.is_newer or (conflict.since and not values.version) else finding


def _is_of_the_version(conflict: Conflict, values: Values) -> bool:
    since, until = map(values.table.version, (conflict.since, conflict.until))
    if not values.version:
        return not until
    return not (since and values.version < since) and not (until and values.version >= until)


def of_namespace(values: Values, rule: Rule) -> Iterator[Finding]:
    """Finds what the charts of the device plugin and of the DRA driver both refuse."""
    message = "the chart refuses the value `namespace`"
    conflicts = [Conflict(rule, "namespace", message, "set the release's namespace, or `namespaceOverride`")]
    if values.release.namespace == "default":
        message, help = "the chart refuses the namespace `default`", "choose another, or set `allowDefaultNamespace`"
        conflicts.append(Conflict(rule, "!allowDefaultNamespace !namespaceOverride", message, help))
    return findings(values, conflicts)
