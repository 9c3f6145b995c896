"""Says what a plan could not look at."""

from collections.abc import Iterator, Mapping

from webhook.api.builtin import POD
from webhook.hardware.nvidia.changes import Change
from webhook.plan.blockers import Blocker
from webhook.plan.present import Present
from webhook.plan.sorts import Sort
from webhook.sources import dumps
from webhook.text import listing

_NONE_GIVEN = "the files hold none"


def of(changes: Mapping[str, Change], present: Present) -> dict[str, str]:
    """Gives the reason for each, as `why` does."""
    found = dict.fromkeys(sorted(f"{kind} objects" for kind in present.unread), "forbidden")
    if present.is_live or not changes:
        return found
    if saved := dumps.namespaces_if_partial(present.objects):
        found["pods"] = f"the files hold only those of {listing(sorted(saved))}"
    elif not present.all("Pod"):
        found["pods"] = _NONE_GIVEN
    if not any(one.kind and one.kind is not POD and one.kind.template is not None for one in present.objects):
        found["workloads"] = _NONE_GIVEN
    return found


def blockers_in(changes: Mapping[str, Change], present: Present) -> Iterator[Blocker]:
    """Objects to a change that would harm pods, if the nodes are real ones whose pods were not all saved."""
    harmed = [name for name, change in changes.items() if change.has_risk]
    if harmed and not present.is_live and dumps.namespaces_if_partial(present.objects) is not None:
        why = f"the files lack some, so any on {listing(harmed, 3)} may be at risk; save those of all namespaces"
        yield Blocker("Pod", why, Sort.UNMODELLED)
