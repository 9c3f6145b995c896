"""Holds a controller whose pods the API server refuses, with what it said."""

from typing import NamedTuple

from webhook.fields import Json, mapping_at, mappings_at
from webhook.kube.metadata import name_of
from webhook.model.usage import namespace_of
from webhook.text import listing, quote
from webhook.why import holders
from webhook.why.reads import Reads


class Refused(NamedTuple):
    reads: Reads
    controller: Json
    said: str

    @property
    def namespace(self) -> str:
        return namespace_of(self.controller)

    @property
    def spec(self) -> Json:
        return mapping_at(self.controller, "spec", "template", "spec")

    @property
    def pods(self) -> str:
        _, kind, name = holders.owner_of(self.controller)
        if kind != "Deployment":
            kind, name = self.controller["kind"], name_of(self.controller)
        return f"the pods of the {kind} {quote(name)}"


def limit_ranges(refused: Refused, resource: str, field: str, unknown: str = "a LimitRange") -> str:
    def sets_it(raw: Json) -> bool:
        return any(resource in mapping_at(item, field) for item in mappings_at(raw, "spec", "limits"))

    names = [name_of(raw) for raw in refused.reads.all("LimitRange", refused.namespace) or () if sets_it(raw)]
    return f"the LimitRange {listing(names)}" if names else unknown
