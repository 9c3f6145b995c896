"""Writes a design for a cluster as the objects that `hwadmit plan` and `hwadmit apply` take."""

from collections.abc import Iterable, Mapping, Sequence

from webhook.design import manifest
from webhook.design.hosts import Host, disturbed
from webhook.design.rebuild import NewCards
from webhook.design.requests import Note
from webhook.fields import Json, mapping_at, text_at
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL
from webhook.hardware.nvidia.mig.entries import Entry
from webhook.hardware.nvidia.mig.grammar import KEY
from webhook.kube.merging import merged
from webhook.kube.metadata import LAST_APPLIED, name_of
from webhook.text import plural, quote
from webhook.yamlkit import writing

_HOW_TO_APPLY = (
    "Pass this file to `hwadmit plan --cluster`, and then to `hwadmit apply`.",
    "Do not pass it to `kubectl apply`, which would relabel busy nodes at once.",
    "The design counts devices, and not the CPU and memory that running pods use.",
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
    stored: Json | None,
    kept: Mapping[str, list[Entry]],
    new: NewCards,
    policy: Json | None,
    head: Iterable[str],
    note: Note,
) -> str:
    """Writes the ConfigMap, the Nodes that change, and `policy` so that it names the ConfigMap."""
    configs, objects = dict(kept), []
    for node, cards in new.items():
        config, configs[config] = manifest.named_config(cards)
        objects.append({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node, "labels": {MIG_LABEL: config}}})
    if policy:
        objects.append(_rewritten(policy, {"spec": {"migManager": {"config": {"name": name}}}}))
    if stored is None:
        return "---\n".join([manifest.config_map(name, namespace, configs, head), *map(writing.dump, objects)])
    if (config_text := manifest.extended(text_at(stored, "data", KEY), configs)) is None:
        note(f"wrote {quote(KEY)} of ConfigMap {quote(name)} anew, as it cannot be added to; compare it with the old")
        config_text = manifest.config_text(configs)
    documents = _rewritten(stored, {"data": {KEY: config_text}}), *objects
    return manifest.commented(head) + "---\n".join(map(writing.dump, documents))


def _rewritten(stored: Json, change: Json) -> Json:
    """Keeps the whole object, since `kubectl apply` deletes the fields that it applied before and now misses."""
    annotations = mapping_at(stored, "metadata", "annotations")
    metadata = {
        "name": name_of(stored),
        "namespace": text_at(stored, "metadata", "namespace"),
        "labels": mapping_at(stored, "metadata", "labels"),
        "annotations": {key: value for key, value in annotations.items() if key != LAST_APPLIED},
    }
    head = {
        "apiVersion": stored["apiVersion"],
        "kind": stored["kind"],
        "metadata": {key: value for key, value in metadata.items() if value},
    }
    result: Json = head | merged({key: value for key, value in stored.items() if key not in (*head, "status")}, change)
    return result
