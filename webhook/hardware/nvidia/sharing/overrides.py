"""Checks a device plugin config under the operator, whose environment beats the file before any value is validated."""

from collections.abc import Iterator

from webhook.api.configs import Config
from webhook.api.findings import Cause, Finding, Severity, error_if, has_error
from webhook.hardware.nvidia import names
from webhook.hardware.nvidia.policy import ClusterPolicy
from webhook.hardware.nvidia.sharing import grammar, methods
from webhook.hardware.nvidia.sharing.grammar import PluginConfig
from webhook.text import quote, suggest

# The variable of each flag, and its value in the operator's DaemonSet (assets/state-device-plugin).
_VARIABLES = {
    "failOnInitError": ("FAIL_ON_INIT_ERROR", "true"),
    "passDeviceSpecs": ("PASS_DEVICE_SPECS", "true"),
    "deviceIDStrategy": ("DEVICE_ID_STRATEGY", "uuid"),
    "deviceListStrategy": ("DEVICE_LIST_STRATEGY", "envvar"),
}
_CDI_LIST_STRATEGY = "cdi-annotations,cdi-cri"


def _imposed(policy: ClusterPolicy | None) -> dict[str, str]:
    """Returns the flags that the file cannot change, with their values."""
    if policy is None:
        return {}
    stock = {flag: value for flag, (_, value) in _VARIABLES.items()}
    stock |= {} if policy.cdi is False else {"deviceListStrategy": _CDI_LIST_STRATEGY}
    imposed = {flag: policy.plugin_env.get(variable, stock[flag]) for flag, (variable, _) in _VARIABLES.items()}
    return imposed | ({"migStrategy": policy.imposed_strategy} if policy.imposed_strategy else {})


def is_refused(config: Config[PluginConfig], policy: ClusterPolicy) -> bool:
    return config.refused or has_error(list(_bad_choices(config, _imposed(policy))))


def check(config: Config[PluginConfig], policy: ClusterPolicy | None) -> Iterator[Finding]:
    """Checks a config against what the operator imposes.

    `policy` is the one that names this config's ConfigMap, if any does.
    """
    if config.model is None:
        return
    imposed = _imposed(policy)
    yield from _bad_choices(config, imposed)
    for name, flag in config.model.flags.items():
        if name in imposed and not _is_harmless(name, flag.text, imposed[name]):
            by_strategy = name == "migStrategy"
            by = "the ClusterPolicy's" if by_strategy else "the operator's"
            help = "set the strategy" if by_strategy else f"set `{_VARIABLES[name][0]}` under `devicePlugin.env`"
            message = f"{quote(f'{name}: {flag.text}')} is overridden by {by} {quote(imposed[name])}"
            yield config.at(methods.NO_EFFECT, flag.start, message, f"{help} in the ClusterPolicy")
    own = config.model.flags.get("migStrategy")
    strategy = imposed.get("migStrategy") or (own.text if own else "")
    yield from _against_strategy(config, strategy, policy)


def _bad_choices(config: Config[PluginConfig], imposed: dict[str, str]) -> Iterator[Finding]:
    for name, flag in config.model.flags.items() if config.model else ():
        for item in flag.items if name in grammar.CHOICES and name not in imposed else ():
            if item.text not in grammar.CHOICES[name]:
                help = suggest(item.text, grammar.CHOICES[name])
                severity = error_if(grammar.is_surely_no_choice(name, item.text))
                yield config.at(grammar.VALUE, item.start, f"`{name}` cannot be {quote(item.text)}", help, severity)


def _is_harmless(name: str, written: str, imposed: str) -> bool:
    """Returns whether it does no harm that a flag is overridden.

    NVIDIA's own examples say `none` and `envvar`, and whole GPUs reach their pods all the same.
    """
    stock_pairs = {("migStrategy", "none", "single"), ("deviceListStrategy", "envvar", _CDI_LIST_STRATEGY)}
    return set(written.split(",")) == set(imposed.split(",")) or (name, written, imposed) in stock_pairs


def _against_strategy(config: Config[PluginConfig], strategy: str, policy: ClusterPolicy | None) -> Iterator[Finding]:
    method = config.model and config.model.method
    if method and method.name == "mps" and strategy == "mixed":
        severity = error_if(bool(policy and policy.imposed_strategy))
        message = "the device plugin refuses `mps` under the MIG strategy `mixed`"
        help = "use time-slicing, or another strategy"
        yield config.at(methods.MPS_WITH_MIG, method.start, message, help, severity, Cause.DISAGREEMENT)
    elif method and strategy in ("none", "single") and policy:
        for shared in method.resources:
            if shared.name.startswith(names.MIG_PREFIX) and method.name != "mps":
                message = f"no node offers {quote(shared.name)} under the strategy `{strategy}`, so it is skipped"
                help = f"share `{names.GPU}`, or set the strategy `mixed`"
                yield config.at(methods.RESOURCE_NAME, shared.start, message, help, Severity.WARNING)
