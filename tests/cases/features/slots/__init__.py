"""A throw-away feature: a vendor with a kind of its own."""

from collections.abc import Iterator

from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.feature import Feature
from webhook.api.findings import Finding, error
from webhook.api.kinds import Kind
from webhook.api.watches import Watch
from webhook.fields import Json, text_at
from webhook.text import quote

SLOT_TAKEN = error(
    id="widget-slot-taken",
    summary="Two widgets claim one slot",
    why="The driver starts only one of them.",
    fix="choose a free slot",
)
WIDGET = Kind[Json](name="Widget", group="acme.example", plural="widgets", namespaced=False, view=dict)


@check(on=WIDGET, rules=[SLOT_TAKEN])
def check_slot(widget: Json, context: Context) -> Iterator[Finding]:
    slot = text_at(widget, "spec", "slot")
    for other in context.table(WIDGET).values():
        name = text_at(other, "metadata", "name")
        if text_at(other, "spec", "slot") == slot and name < text_at(widget, "metadata", "name"):
            yield SLOT_TAKEN.at(("spec", "slot"), f"widget {quote(name)} has the slot {quote(slot)} already")


FEATURE = Feature(checks=[check_slot], watches=[Watch(WIDGET)])
