"""Builds the commands that carry a change out in a safe order."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from webhook.api.builtin import NODE
from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.fields import Json, mapping_at
from webhook.hardware.nvidia import changes
from webhook.hardware.nvidia.changes import AT_RISK, Change
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL, SHARING_LABEL, fleet, gpu_labels_of
from webhook.hardware.nvidia.mig import selected
from webhook.hardware.nvidia.mig.grammar import KEY
from webhook.hardware.nvidia.policy import home_of, policy_of
from webhook.hardware.nvidia.sharing import selected as selected_sharing
from webhook.yamlkit import yamltree

_STATE = f"{MIG_LABEL}.state"
_NOT_OURS = "'app.kubernetes.io/name!=hwadmit'"
_SYNC = "sleep 90  # until the kubelets have put the new text into the operator's pods"


class Manifest(NamedTuple):
    file: str | None  # None: standard input
    raw: Json
    config_map: ConfigMap | None = None
    is_policy: bool = False


class _Job(NamedTuple):
    """Describes what is done to each of some alike nodes."""

    change: Change | None
    labels: tuple[str, ...]
    drains: bool
    is_cordoned: bool


@dataclass
class Steps:
    before: Context
    after: Context
    manifests: Sequence[Manifest]
    dump: Callable[[Json], str]

    def of(self, found: Mapping[str, Change], busy: Collection[str], cordoned: Collection[str]) -> Iterator[str]:
        jobs = self._jobs(found, busy, cordoned)
        configs = self._changed_configs() if jobs else []
        interim = [self._keeping_selected(manifest) for manifest in configs]
        # The ClusterPolicy reaches all nodes at once. With `deny`, an edit is refused while any pod is at risk.
        rolls = bool(jobs) and changes.rolls_operands(self.before, self.after)
        is_denied = bool(configs and busy) and self.after.settings.rules.get(AT_RISK.id) == "deny"
        all_at_once = rolls or is_denied
        if all_at_once:
            yield from filter(None, (_for_each(names, _emptying(job)) for job, names in jobs.items()))
        applied: list[Manifest] = []
        for manifest, raw in zip(configs, interim, strict=True):
            yield self._apply(manifest, raw)
            if raw is None:
                applied.append(manifest)
        if configs:
            yield _SYNC
        policies = [manifest for manifest in self.manifests if manifest.is_policy and rolls]
        yield from map(self._apply, policies)
        for job, names in jobs.items():
            emptying = [] if all_at_once else _emptying(job)
            yield _for_each(names, emptying + self._changing(job))
        yield from self._the_rest([*applied, *policies])

    def _jobs(
        self, found: Mapping[str, Change], busy: Collection[str], cordoned: Collection[str]
    ) -> dict[_Job, list[str]]:
        jobs: dict[_Job, list[str]] = defaultdict(list)
        for _, name in sorted(self.before.table(NODE).names()):
            change, labels = found.get(name), self._labels(name)
            if change or labels:
                jobs[_Job(change, labels, name in busy, name in cordoned)].append(name)
        return jobs

    def _changed_configs(self) -> list[Manifest]:
        return [manifest for manifest in self.manifests if manifest.config_map and self._is_news(manifest.config_map)]

    def _labels(self, name: str) -> tuple[str, ...]:
        old, new = (gpu_labels_of(node) for side in (self.before, self.after) if (node := side.table(NODE).get(name)))
        pairs = (MIG_LABEL, old.mig_config, new.mig_config), (SHARING_LABEL, old.sharing_config, new.sharing_config)
        return tuple(f"{label}={value}" for label, earlier, value in pairs if value != earlier)

    def _is_news(self, config_map: ConfigMap) -> bool:
        earlier = _in_use(self.before)
        is_same = any((used.name, used.data) == (config_map.name, config_map.data) for used in filter(None, earlier))
        return any(used is config_map for used in _in_use(self.after)) and not is_same

    def _keeping_selected(self, manifest: Manifest) -> Json | None:
        """Returns the ConfigMap with the old configs that are selected until the labels change.

        None if it drops none.
        """
        new = manifest.config_map
        assert new is not None
        kept = self._dropped_sharing_configs(new)
        if (text := self._with_dropped_layouts(new)) is not None:
            kept[KEY] = text
        return manifest.raw | {"data": {**new.data, **kept}} if kept else None

    def _dropped_sharing_configs(self, new: ConfigMap) -> dict[str, str]:
        (_, old), policy = _in_use(self.before), policy_of(self.before)
        if not (old and policy and old.name == new.name):
            return {}
        keys = {policy.sharing_default, *(labels.sharing_config for labels in fleet(self.before))}
        return {key: text for key, text in old.data.items() if key in keys and key not in new.data}

    def _with_dropped_layouts(self, new: ConfigMap) -> str | None:
        old, _ = _in_use(self.before)
        if not (old and old.name == new.name and _is_readable(old) and _is_readable(new)):
            return None
        had = yamltree.plain(yamltree.compose(old.data[KEY]).root)
        has = yamltree.plain(yamltree.compose(new.data[KEY]).root)
        new_configs = mapping_at(has, "mig-configs")
        names = {labels.mig_config for labels in fleet(self.before)} - new_configs.keys()
        dropped = {name: entries for name, entries in mapping_at(had, "mig-configs").items() if name in names}
        return self.dump(has | {"mig-configs": new_configs | dropped}) if dropped else None

    def _apply(self, manifest: Manifest, instead: Json | None = None) -> str:
        own_file = [other for other in self.manifests if other.file == manifest.file]
        if manifest.file and len(own_file) == 1 and instead is None:
            return f"kubectl apply {_namespace(own_file)}-f {shlex.quote(manifest.file)}"
        return f"kubectl apply {_namespace([manifest])}-f - <<'EOF'\n{self.dump(instead or manifest.raw)}EOF"

    def _the_rest(self, applied: list[Manifest]) -> Iterator[str]:
        done, by_file = set(map(id, applied)), defaultdict(list)
        for manifest in self.manifests:
            by_file[manifest.file].append(manifest)
        for file, own in by_file.items():
            if not done.issuperset(map(id, own)):
                yield f"kubectl apply {_namespace(own)}-f {shlex.quote(file)}" if file else "# apply the rest as usual"

    def _changing(self, job: _Job) -> list[str]:
        change, commands = job.change, []
        if job.labels:
            commands.append(f'kubectl label node "$node" --overwrite {shlex.join(job.labels)}')
        if change is None:
            return commands
        if change.repartitions and not change.manager_acts:
            commands.append(self._restart("nvidia-mig-manager"))
        elif not change.repartitions and not change.plugin_reloads:  # repartitioning restarts these too
            commands.append(self._restart("nvidia-device-plugin-daemonset,gpu-feature-discovery"))
        if change.repartitions:
            commands.append(_wait("metadata.labels", _STATE, "success"))
        offers = change.will_offer or {}
        commands += (_wait("status.allocatable", name, amount) for name, amount in offers.items())
        return commands if job.is_cordoned else [*commands, 'kubectl uncordon "$node"']

    def _restart(self, apps: str) -> str:
        config_map = next(filter(None, _in_use(self.after)), None)
        namespace = (config_map and config_map.namespace) or home_of(None, self.after)[0]
        on_the_node = '--field-selector "spec.nodeName=$node"'
        return f"kubectl delete pod -n {shlex.quote(namespace)} -l 'app in ({apps})' {on_the_node}"


def _is_readable(layouts: ConfigMap) -> bool:
    config = selected.config_of(layouts)
    return bool(config and config.model and not config.refused)


def _in_use(context: Context) -> tuple[ConfigMap | None, ConfigMap | None]:
    policy = policy_of(context)
    sharing = selected_sharing.config_map_of(policy, context) if policy else None
    return selected.config_map_of(policy, context), sharing


def _namespace(manifests: list[Manifest]) -> str:
    """Returns the `-n` flag for a ConfigMap that we took to be the operator's, though it names no namespace."""
    for manifest in manifests:
        is_named = mapping_at(manifest.raw, "metadata").get("namespace")
        if not is_named and manifest.config_map and manifest.config_map.namespace:
            return f"-n {shlex.quote(manifest.config_map.namespace)} "
    return ""


def _emptying(job: _Job) -> list[str]:
    if job.change is None:
        return []
    # Our own replicas hold no GPU, and on a lone node their disruption budget would stop the drain for good.
    drain = f'kubectl drain "$node" --ignore-daemonsets --delete-emptydir-data --pod-selector {_NOT_OURS}'
    # Or the wait would take the last change's `success` for this one's.
    forget = [f'kubectl label node "$node" {_STATE}-'] if job.change.repartitions else []
    return ['kubectl cordon "$node"', *[drain] * job.drains, *forget]


def _wait(field: str, key: str, value: object) -> str:
    escaped = key.replace(".", "\\.")
    return f'kubectl wait "node/$node" --timeout=15m {shlex.quote(f"--for=jsonpath={{.{field}.{escaped}}}={value}")}'


def _for_each(names: list[str], commands: list[str]) -> str:
    """Runs commands on one node at a time. The loop stops at the first command that fails, and then fails itself."""
    body = " &&\n  ".join(commands)
    return f"(for node in {shlex.join(names)}; do\n  {body} || exit\ndone)" if commands else ""
