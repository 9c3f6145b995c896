"""A throw-away feature: a vendor with a resource of its own, and one rule for its pods."""

from collections.abc import Iterator

from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.feature import Feature
from webhook.api.findings import Finding, error
from webhook.api.match import Match
from webhook.api.names import ResourceFamily
from webhook.kube.pods import Pod

HOST_NETWORK = error(
    id="widget-host-network",
    summary="A pod with a widget uses the host's network",
    why="The driver moves the widget into the pod's own network namespace.",
    fix="remove `hostNetwork`",
)


@check(on=POD, rules=[HOST_NETWORK])
def check_network(pod: Pod, _context: Context) -> Iterator[Finding]:
    if pod.raw["spec"].get("hostNetwork"):
        yield HOST_NETWORK.at(("spec", "hostNetwork"), "a widget needs a network namespace of the pod's own")


FEATURE = Feature(match=Match(resources=[ResourceFamily(names=("acme.example/widget",))]), checks=[check_network])
