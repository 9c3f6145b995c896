"""Finds misspelt names of other vendors' resources."""

from collections.abc import Iterator

from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, about_name, warning
from webhook.api.placement import NOT_OFFERED, UNSCHEDULABLE
from webhook.hardware.accelerators.spelling import meant_by, starts
from webhook.kube.pods import Pod
from webhook.text import quote

RESOURCE_NAME = about_name(
    warning(
        id="accelerator-resource-name",
        summary="A container requests an accelerator by a misspelt or outdated name",
        why="The API server accepts any name, and the pod stays Pending. A name that a known node offers, or that "
        "`accelerators.resources` lists, is never reported.",
        fix="use a name from `kubectl describe node`",
        explains=(NOT_OFFERED, UNSCHEDULABLE),
        in_fragments=True,
    )
)


@check(on=POD, rules=[RESOURCE_NAME])
def check_names(pod: Pod, context: Context) -> Iterator[Finding]:
    for path, container in pod.all_containers():
        for name, place in container.named().items():
            if name.startswith(context.derived(starts)) and (meant := meant_by(name, context)):
                message = f"the device plugin does not advertise {quote(name)}, so the pod stays Pending"
                yield RESOURCE_NAME.at(path + place, message, f"did you mean {quote(meant)}?")
