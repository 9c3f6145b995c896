"""Writes a design for a cluster as the objects that `hwadmit plan` and `hwadmit apply` take."""

from collections.abc import Iterable, Mapping, Sequence

from webhook.design import manifest
from webhook.design.hosts import Host, disturbed
from webhook.design.rebuild import NewCards
from webhook.fields import Json, mapping_at
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL
from webhook.hardware.nvidia.mig.entries import Entry
from webhook.kube.merging import merged
from webhook.kube.metadata import LAST_APPLIED, name_of
from webhook.text import plural
from webhook.yamlkit import writing

_HOW_TO_APPLY = (
    "Pass this file to `hwadmit plan --cluster`, and then to `hwadmit apply`.",
    "Do not pass it to `kubectl apply`, which would relabel busy nodes at once.",
)


def comments(serves: str, hosts: Sequence[Host], new: NewCards) -> list[str]:
    rebuilt, busy, warnings = 0, 0, []
    for host in (host for host in hosts if host.name in new):
        cleared = disturbed(host.cards, new[host.name])
        at_risk = [str(index) for index in cleared if host.cards[index].is_busy]
        rebuilt, busy = rebuilt + len(cleared), busy + len(at_risk)
        warnings += [f"On node {host.name}, GPU {', '.join(at_risk)} may be busy."] if at_risk else []
    return [f"Serves {serves}. Rebuilds {plural(rebuilt, 'GPU')}; {busy} may be busy.", *_HOW_TO_APPLY, *warnings]


def text(
    name: str,
    namespace: str,
    kept: Mapping[str, list[Entry]],
    new: NewCards,
    policy: Json | None,
    head: Iterable[str],
) -> str:
    """Writes the ConfigMap, the Nodes that change, and `policy` so that it names the ConfigMap."""
    configs, objects = dict(kept), []
    for node, cards in new.items():
        config, configs[config] = manifest.named_config(cards)
        objects.append({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node, "labels": {MIG_LABEL: config}}})
    documents = [*objects, _naming(policy, name)] if policy else objects
    return "---\n".join([manifest.config_map(name, namespace, configs, head), *map(writing.dump, documents)])


def _naming(policy: Json, config_map: str) -> Json:
    """Keeps the whole policy, since `kubectl apply` deletes the fields that it applied before and now misses."""
    annotations = mapping_at(policy, "metadata", "annotations")
    metadata = {
        "name": name_of(policy),
        "labels": mapping_at(policy, "metadata", "labels"),
        "annotations": {key: value for key, value in annotations.items() if key != LAST_APPLIED},
    }
    return {
        "apiVersion": "nvidia.com/v1",
        "kind": "ClusterPolicy",
        "metadata": {key: value for key, value in metadata.items() if value},
        "spec": merged(mapping_at(policy, "spec"), {"migManager": {"config": {"name": config_map}}}),
    }
