"""Whether a label selector takes an object."""

from collections.abc import Mapping

from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.kube import quantity


def selects(selector: Json, labels: Mapping[str, str]) -> bool:
    holds = (meets(each, labels.get(text_at(each, "key"))) for each in mappings_at(selector, "matchExpressions"))
    return mapping_at(selector, "matchLabels").items() <= labels.items() and all(holds)


def meets(requirement: Json, value: str | None) -> bool:
    operator, values = text_at(requirement, "operator"), dig(requirement, "values")
    values = values if isinstance(values, list) else []
    if operator in ("Gt", "Lt"):
        own, bound = quantity.whole(value or ""), quantity.whole(values[0]) if values else None
        return own is not None and bound is not None and (own > bound if operator == "Gt" else own < bound)
    answers = {"In": value in values, "NotIn": value not in values}
    return (answers | {"Exists": value is not None, "DoesNotExist": value is None}).get(operator, False)
