"""Notes on each Node how far its change has come, so that a run that was killed can go on from the cluster alone."""

import msgspec

from webhook.errors import UserError
from webhook.fields import Json, text_at
from webhook.kube.metadata import name_of
from webhook.text import quote

KEY = "hwadmit.io/apply"
# The scheduler then prefers the nodes that are done, so that an evicted pod moves only once.
TAINT = {"key": "hwadmit.io/to-be-changed", "effect": "PreferNoSchedule"}


class Mark(msgspec.Struct, frozen=True, omit_defaults=True):
    origin: str  # a digest of the layout and sharing that the node had
    goal: str  # and of those that it is to have
    spared: tuple[str, ...] = ()  # the resources whose devices that change leaves alone
    repartitions: bool = False
    reoffers: bool = False
    awaits_text: bool = False  # its operands may still see the old text of the config that it is to select
    holds_driver: bool = False  # we have set the operator's label that puts its upgrade off
    old_repositories: tuple[str, ...] = ()  # of the driver, whose old pod may have the new one's version
    is_started: bool = False
    is_cordoned: bool = False  # by us
    is_triggered: bool = False  # the operands have been told of the goal

    @property
    def text(self) -> str:
        return msgspec.json.encode(self).decode()


def of(node: Json) -> Mark | None:
    text = text_at(node, "metadata", "annotations", KEY)
    try:
        return msgspec.json.decode(text, type=Mark) if text else None
    except (msgspec.MsgspecError, UnicodeError):
        raise UserError(f"the annotation `{KEY}` of node {quote(name_of(node))} is damaged; remove it") from None
