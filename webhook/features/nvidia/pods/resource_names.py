"""Finds names that look like the device plugin's resources, and are not."""

from collections.abc import Iterator

from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding
from webhook.hardware.nvidia.spelling import RESOURCE_NAME, name_finding
from webhook.kube.pods import Pod


@check(on=POD, rules=[RESOURCE_NAME])
def check_names(pod: Pod, context: Context) -> Iterator[Finding]:
    for path, container in pod.all_containers():
        for resource, place in container.named().items():
            if finding := name_finding(resource, path + place, context):
                yield finding
