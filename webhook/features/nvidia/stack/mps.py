"""Finds a stand-alone device plugin that is to share by MPS, without the daemon that does it."""

from collections.abc import Iterator
from dataclasses import replace

from webhook.api.builtin import CONFIG_MAP
from webhook.api.checks import check
from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.api.findings import Cause, Finding, warning
from webhook.fields import Json, mappings_at, text_at
from webhook.hardware.nvidia.sharing.grammar import FORMAT, GRAMMAR
from webhook.hardware.nvidia.stack import neighbours, reading
from webhook.kube.metadata import name_of
from webhook.text import quote

NO_DAEMON = warning(
    id="stack-mps-daemon",
    summary="A device plugin is to share by MPS, but no MPS control daemon is deployed",
    why="The plugin waits for the daemon, and offers no GPU. NVIDIA's chart and the operator deploy it; the static "
    "manifest does not. Only files show this.",
    fix="install the plugin from its chart, or add a DaemonSet that runs `mps-control-daemon`",
)


@check(on=CONFIG_MAP, rules=[NO_DAEMON])
def check_daemon(config_map: ConfigMap, context: Context) -> Iterator[Finding]:
    table = context.table(neighbours.DAEMON_SETS.target)
    if table.watched or any(map(reading.runs_mps_daemon, table.values())):  # the cluster's own are not known
        return
    plugin = next((raw for raw in table.values() if _mounts(raw, config_map)), None)
    if plugin is None:
        return
    for key in context.registry.formats.keys(config_map, FORMAT):
        config = config_map.read(key, GRAMMAR)
        if config.model and (method := config.model.method) and method.name == "mps":
            message = (
                f"the device plugin {quote(name_of(plugin))} will wait for an MPS control daemon, and there is none"
            )
            finding = config.at(NO_DAEMON, method.start, message, cause=Cause.DISAGREEMENT)
            yield replace(finding, missing="mps-control-daemon")


def _mounts(daemon_set: Json, config_map: ConfigMap) -> bool:
    namespaces = {text_at(daemon_set, "metadata", "namespace"), config_map.namespace} - {""}
    names = (
        text_at(volume, "configMap", "name")
        for volume in mappings_at(daemon_set, "spec", "template", "spec", "volumes")
    )
    return len(namespaces) < 2 and config_map.name in filter(None, names)
