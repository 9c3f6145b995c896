"""Reads the few fields that checks read of a RuntimeClass."""

from dataclasses import dataclass, field

from webhook.fields import Json, mapping_at, mappings_at, text_at


@dataclass(frozen=True, slots=True)
class RuntimeClass:
    handler: str
    node_selector: Json = field(default_factory=dict)
    uid: str = ""
    tolerations: tuple[Json, ...] = ()
    overhead: Json = field(default_factory=dict)

    @classmethod
    def of(cls, raw: Json) -> "RuntimeClass":
        return cls(
            text_at(raw, "handler"),
            mapping_at(raw, "scheduling", "nodeSelector"),
            text_at(raw, "metadata", "uid"),
            tuple(mappings_at(raw, "scheduling", "tolerations")),
            mapping_at(raw, "overhead", "podFixed"),
        )
