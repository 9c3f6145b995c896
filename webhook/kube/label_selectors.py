"""Whether a label selector takes an object."""

from collections.abc import Mapping

from webhook.fields import Json, mapping_at, mappings_at


def selects(selector: Json, labels: Mapping[str, str]) -> bool:
    def holds(expression: Json) -> bool:
        value, operator = labels.get(expression["key"]), expression["operator"]
        present = value in expression["values"] if operator in ("In", "NotIn") else value is not None
        return present == (operator in ("In", "Exists"))

    wanted = mapping_at(selector, "matchLabels")
    return wanted.items() <= labels.items() and all(map(holds, mappings_at(selector, "matchExpressions")))
