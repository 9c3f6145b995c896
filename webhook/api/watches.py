"""Says where a running server's Context comes from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple

from webhook.api.context import Context
from webhook.api.kinds import CheckTarget, Kind, View
from webhook.fields import Json


class Scope(NamedTuple):
    label: str  # in the metrics; scopes with one label share one watch
    namespace: str = ""
    name: str = ""
    label_selector: str = ""

    def names(self, namespace: str, name: str) -> bool:
        """Returns whether it singles this object out, which a scope of the whole cluster does not."""
        return bool(self.namespace) and self.namespace == namespace and self.name in ("", name)


@dataclass(frozen=True)
class Watch:
    """Brings a kind into the Context: from the cluster, and from the files that are checked together."""

    kind: Kind[Any]
    only: Callable[[Context], Iterable[Scope]] | None = None  # the objects that are trusted; it is asked at each change
    required: bool = False  # if not, the kind may be absent or forbidden, and a replica is ready without it
    must_be_fresh: bool = False  # a patch names its objects, so the table says when it is stale
    is_referred_to: bool = False  # a name can be missing for want of one, and an unreadable template may hold it
    trim: Callable[[Any], Any] | None = None  # cuts a cluster's view down to what other objects are judged by

    def view(self, raw: Json) -> Any:
        view = self.kind.view(raw)
        return self.trim(view) if self.trim else view

    def scopes(self, context: Context) -> Iterable[Scope]:
        if not self.kind.in_api:
            return []
        return self.only(context) if self.only else [Scope(self.kind.plural)]


@dataclass(frozen=True)
class LocalSource(Generic[View]):
    """Describes something on the server's own disk, which it reads again every second."""

    target: CheckTarget[View]
    read: Callable[[Context], View | None]  # None if the settings name none; it may raise UserError
    noun: str


@dataclass(frozen=True)
class Gathering(Generic[View]):
    """Brings a few objects of any kinds into the Context from files alone, where no watch would be worth its cost."""

    target: CheckTarget[View]
    view: Callable[[Json], View | None]  # None for an object that is not one of them
    may_be_in: Callable[[str], bool]  # whether a document is worth parsing for it
    noun: str = ""  # if a report is to count it among what it recognised
