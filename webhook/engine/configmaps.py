"""Judges the configs in one ConfigMap."""

from collections.abc import Iterable, Iterator

from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.api.findings import Finding
from webhook.api.mistakes import Mistake
from webhook.engine import dialects
from webhook.features.cpu_pooler import pool_checks
from webhook.features.nvidia.mig import gpus, layouts
from webhook.features.nvidia.mig import selection as mig_selection
from webhook.features.nvidia.mig.grammar import KEY
from webhook.features.nvidia.sharing import overrides
from webhook.features.nvidia.sharing import selection as sharing_selection


def check(config_map: ConfigMap, context: Context) -> Iterator[Finding | Mistake]:
    recognised = dialects.assign(config_map)
    yield from _mig(config_map, [key for key, dialect in recognised.items() if dialect is dialects.MIG], context)
    yield from _sharing(
        config_map, {key for key, dialect in recognised.items() if dialect is dialects.SHARING}, context
    )
    yield from pool_checks.check(config_map, context)


def _mig(config_map: ConfigMap, keys: list[str], context: Context) -> Iterator[Finding | Mistake]:
    if KEY in config_map.data and KEY not in keys and mig_selection.is_named(config_map, context):
        keys = [KEY, *keys]
    for key in keys:
        config = config_map.read(key, dialects.MIG)
        findings = [*config.findings, *layouts.check(config, gpus.catalog(context))]
        yield from _spare(findings) if key != KEY and KEY in keys else findings
    yield from mig_selection.check_config_map(config_map, keys, context)


def _sharing(config_map: ConfigMap, keys: set[str], context: Context) -> Iterator[Finding | Mistake]:
    named_by = context.policy if sharing_selection.is_named(config_map, context) else None
    in_use = keys | sharing_selection.selected_keys(named_by, context) if named_by else keys
    for key in config_map.data:
        if named_by or key in keys:
            config = config_map.read(key, dialects.SHARING)
            findings = [*config.findings, *overrides.check(config, named_by)]
            yield from findings if key in in_use else _spare(findings)
    yield from sharing_selection.check_config_map(config_map, context)


def _spare(findings: Iterable[Finding]) -> Iterator[Finding]:
    """A backup or a note beside the real config stops nothing."""
    return (finding.as_warning() for finding in findings)
