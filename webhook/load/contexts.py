"""The Context that a set of files makes, alone or laid over a live cluster's."""

from collections.abc import Iterable
from dataclasses import replace

from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.engine.objects import KubeObject
from webhook.features.cpu_pooler import pools
from webhook.fields import mapping_at
from webhook.kube.limit_ranges import LimitRange
from webhook.kube.nodes import ClusterPolicy, Fleet, Node, RuntimeClass, labels_of, pod_security_of


def build(base: Context, judged: list[KubeObject], background: Iterable[KubeObject] = ()) -> Context:
    """A later object replaces an earlier one of the same name, as when they are applied in turn."""
    nodes = dict(base.fleet.nodes)
    pod_security = dict(base.pod_security)
    classes = dict(base.runtime_classes or {})
    config_maps = {namespace: dict(group) for namespace, group in base.config_maps.items()}
    ranges = {namespace: dict(group) for namespace, group in (base.limit_ranges or {}).items()}
    policy = base.policy
    given: list[ConfigMap] = []
    for subject in (*background, *judged):
        given += subject.config_maps
        if subject.kind == "Node":
            nodes[subject.name] = _node(subject, nodes.get(subject.name))
        elif subject.kind == "Namespace":
            pod_security[subject.name] = pod_security_of(subject.raw)
        elif subject.kind == "LimitRange":
            ranges.setdefault(subject.namespace, {})[subject.name] = LimitRange.of(subject.raw)
        elif subject.kind == "RuntimeClass":
            classes[subject.name] = RuntimeClass.of(subject.raw)
        elif subject.kind == "ClusterPolicy":
            stated = ClusterPolicy.of(subject.raw)
            policy = replace(stated, namespace=stated.namespace or (policy.namespace if policy else ""))
        elif subject.kind == "ConfigMap":
            config_maps.setdefault(subject.namespace, {})[subject.name] = subject.config_maps[0]
    return replace(
        base,
        fleet=Fleet(nodes),
        pod_security=pod_security,
        runtime_classes=classes or base.runtime_classes,
        limit_ranges=ranges or base.limit_ranges,
        policy=policy,
        config_maps=config_maps,
        pool_maps=_pool_maps(base, given),
    )


def _node(subject: KubeObject, live: Node | None) -> Node:
    """A Node in a file usually holds only the labels that it is there to set."""
    if live is None:
        return Node.of(subject.raw)
    labels = dict(label.split("=", 1) for label in live.labels) | labels_of(subject.raw)
    subject.raw = {**subject.raw, "metadata": {**mapping_at(subject.raw, "metadata"), "labels": labels}}
    stated = Node.of(subject.raw)
    stated = replace(stated, runtime=stated.runtime or live.runtime)
    return stated if stated.offers is not None else replace(stated, offers=live.offers, cpus=live.cpus)


def _pool_maps(base: Context, given: list[ConfigMap]) -> tuple[ConfigMap, ...]:
    """The ConfigMap named in settings; among files alone, failing that, any that holds pool files."""
    if named := [each for each in given if pools.is_trusted(each, base)]:
        return (named[-1],)
    return base.pool_maps if base.live else tuple(each for each in given if pools.file_keys(each, trusted=False))
