"""Tells whether an opaque config reaches NVIDIA's driver, and suits the devices that it is for."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from webhook.api.findings import Cause, Finding, error, error_if, warning
from webhook.features.dra import parameters
from webhook.features.dra.parameters import KINDS
from webhook.fields import FieldPath, Json, mapping_at, text_at
from webhook.hardware.dra import nvidia
from webhook.hardware.dra.claims import DeviceFilter
from webhook.text import quote

DRIVER = warning(
    id="dra-config-driver",
    summary="NVIDIA's DRA config is addressed to another driver",
    why="A driver skips a config that is not for its exact name, so the pod runs without it and nothing says so.",
    fix=f"write `driver: {nvidia.DRIVER}`",
)
KIND = error(
    id="dra-config-kind",
    summary="NVIDIA's DRA config is of a kind that does not suit the device",
    why="The driver refuses to prepare the device if the config names its request. If it names none, the config is "
    "skipped, and this is a warning.",
    fix="use `GpuConfig` for whole GPUs, `MigDeviceConfig` for MIG instances and `VfioDeviceConfig` for passthrough",
)
RULES = (DRIVER, KIND, parameters.UNKNOWN_KEY, parameters.VALUE)


class DeviceConfig(NamedTuple):
    path: FieldPath
    raw: Json
    device_filters: Mapping[str, DeviceFilter]  # of the requests that it applies to, by name

    @property
    def driver(self) -> str:
        return text_at(self.raw, "opaque", "driver")

    @property
    def kind(self) -> str:
        return text_at(self.raw, "opaque", "parameters", "kind")


def check(configs: Sequence[DeviceConfig], cause: Cause) -> Iterator[Finding]:
    """Checks the opaque configs of a claim or class. `cause` is that of a finding which rests on the device filters."""
    for index, config in enumerate(configs):
        path, written = (*config.path, "opaque"), mapping_at(config.raw, "opaque", "parameters")
        kind = KINDS.get(config.kind)
        reached = {
            name: device_filter
            for name, device_filter in config.device_filters.items()
            if device_filter.driver in ("", config.driver)
        }
        is_ours = config.driver in (nvidia.DRIVER, nvidia.DOMAIN_DRIVER)
        if kind and config.driver != kind.driver and text_at(written, "apiVersion") == parameters.API_VERSION:
            # A fork of the driver may take the same kinds under a name of its own.
            if is_ours or not any(device_filter.driver for device_filter in reached.values()):
                message = f"this {quote(config.kind)} is addressed to {quote(config.driver)}, so it is not applied"
                yield DRIVER.at((*path, "driver"), message, f"write `driver: {kind.driver}`")
        elif is_ours:
            # The last config for a request wins, and the driver only validates those that it applies.
            later = {
                name
                for following in configs[index + 1 :]
                if following.driver == config.driver
                for name in following.device_filters
            }
            applied = {name: device_filter for name, device_filter in reached.items() if name not in later}
            unsuited = list(_unsuited(config, applied, cause))
            is_applied = bool(applied) and not unsuited
            for finding in parameters.check((*path, "parameters"), written):
                is_decoded = bool(reached) and finding.rule == parameters.UNKNOWN_KEY.id
                # The driver's own controller writes a compute domain's, and a later release may write more.
                is_news = config.driver == nvidia.DOMAIN_DRIVER and (is_decoded or kind is None)
                yield finding if (is_applied or is_decoded) and not is_news else finding.as_warning()
            yield from unsuited


def _unsuited(config: DeviceConfig, device_filters: Mapping[str, DeviceFilter], cause: Cause) -> Iterator[Finding]:
    kind, is_named = KINDS.get(config.kind), bool(config.raw.get("requests"))
    if kind is None or kind.driver != nvidia.DRIVER:
        return
    others = {
        name: device_filter.type
        for name, device_filter in device_filters.items()
        if device_filter.type in nvidia.NOUNS and device_filter.type != kind.type
    }
    if others and (is_named or len(others) == len(device_filters)):
        name, type = next(iter(others.items()))
        meant = next(kind for kind, its in KINDS.items() if its.type == type)
        result = "the driver refuses it" if is_named else "it is skipped"
        message = f"{quote(name)} gets {nvidia.NOUNS[type]}, which {quote(config.kind)} does not suit, so {result}"
        severity = error_if(is_named and "/" not in name)  # an alternative may never be chosen
        path = (*config.path, "opaque", "parameters", "kind")
        yield KIND.at(path, message, f"write `kind: {meant}`", severity, cause=cause)
