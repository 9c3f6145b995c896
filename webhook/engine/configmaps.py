"""Judges the configs in one ConfigMap."""

from collections.abc import Iterable, Iterator

from webhook.core.configs import ConfigMap
from webhook.core.context import Context
from webhook.core.findings import Finding
from webhook.cpu import poolrules
from webhook.engine import dialects
from webhook.mig import gpus, layouts
from webhook.mig import selection as mig_selection
from webhook.mig.grammar import KEY
from webhook.sharing import selection as sharing_selection


def check(config_map: ConfigMap, context: Context) -> Iterator[Finding]:
    recognised = dialects.assign(config_map)
    yield from _mig(config_map, [key for key, dialect in recognised.items() if dialect is dialects.MIG], context)
    yield from _sharing(
        config_map, {key for key, dialect in recognised.items() if dialect is dialects.SHARING}, context
    )
    yield from poolrules.check(config_map, context)


def _mig(config_map: ConfigMap, keys: list[str], context: Context) -> Iterator[Finding]:
    if (
        KEY in config_map.data
        and KEY not in keys
        and context.is_named(config_map, mig_selection.custom_name(context.policy))
    ):
        keys = [KEY, *keys]
    for key in keys:
        config = config_map.read(key, dialects.MIG)
        findings = [*config.findings, *layouts.check(config, gpus.catalog(context))]
        yield from _spare(findings) if key != KEY and KEY in keys else findings
    yield from mig_selection.check_config_map(config_map, keys, context)


def _sharing(config_map: ConfigMap, keys: set[str], context: Context) -> Iterator[Finding]:
    policy = context.policy
    named_by = policy if policy and context.is_named(config_map, policy.sharing_config_map) else None
    for key in config_map.data if named_by or keys else ():
        if named_by or key in keys:
            config = config_map.read(key, dialects.SHARING)
            findings = [*config.findings, *sharing_selection.check_strategy(config, named_by, context)]
            yield from findings if key in keys else _spare(findings)
    yield from sharing_selection.check_config_map(config_map, context)


def _spare(findings: Iterable[Finding]) -> Iterator[Finding]:
    """A backup or a note beside the real config stops nothing."""
    return (finding.as_warning() for finding in findings)
