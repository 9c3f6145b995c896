"""Tells a mistake once, however many renderings show it, each perhaps with other names and amounts."""

from webhook.api.findings import Finding
from webhook.sets.helm.origins import Placed
from webhook.sources.documents import Origin


class Repeats:
    def __init__(self) -> None:
        self._told: dict[object, tuple[object, bool]] = {}  # by place and rule: the rendering, and if as an error

    def once(self, origin: Origin, rendering: object, finding: Finding) -> Placed | None:
        if (placed := origin(finding)) is None:
            return None
        document, moved = placed
        place = document.file, moved.rule, moved.path, moved.position
        if place in self._told:
            first, was_error = self._told[place]
            # One line of a template may make several mistakes. One value is one mistake, wherever it is used.
            is_another = first is rendering and moved.position is not None
            if not is_another and was_error >= moved.is_error:
                return None
        self._told[place] = rendering, moved.is_error
        return placed
