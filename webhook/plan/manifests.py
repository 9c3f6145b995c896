"""Reads the files of a plan into the objects that they will put in the cluster."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from webhook.api.context import Context
from webhook.api.implied import Release
from webhook.engine.objects import KubeObject
from webhook.errors import UserError
from webhook.fields import Json, dig, mapping_at, text_at
from webhook.hardware.nvidia.policy import CLUSTER_POLICY, SECTIONS
from webhook.kube.merging import merged
from webhook.lint import files
from webhook.lint.files import Outcome
from webhook.sets import implied, items, rendering
from webhook.sets.embedded import Texts
from webhook.sets.helm import charts
from webhook.sets.items import Item
from webhook.sets.kustomize import sets as kustomize
from webhook.sets.rendering import NotRendered, RenderJob
from webhook.sources import reading
from webhook.sources.documents import Source
from webhook.sources.reading import FileReader
from webhook.sources.set_files import SET_FILES
from webhook.sources.tree import FileTree
from webhook.text import listing

_HOOKS = ("helm.sh/hook", "argocd.argoproj.io/hook")
_OTHER_VALUES = ("nfd", "node-feature-discovery", "platform", "clusterPolicy", "gpuCluster", "draDriver", "global")


class Manifest(NamedTuple):
    subject: KubeObject
    file: str  # or the kustomization or chart that builds it
    made_by: str = ""  # "values", "release", "chart", or "kustomization" for one that we cannot build in full
    is_embedded: bool = False  # it is a text inside another object, and is applied with that


@dataclass
class Given:
    tree: FileTree
    manifests: list[Manifest] = field(default_factory=list)
    unseen: list[tuple[str, str]] = field(default_factory=list)  # a file, and the part of it that we cannot foresee
    has_sets: bool = False

    @property
    def subjects(self) -> list[KubeObject]:
        return [manifest.subject for manifest in self.manifests]

    def beside_a_gpu_cluster(self) -> "Given":
        """Takes the operator's values for unforeseen, since we follow them only into a ClusterPolicy."""
        policies = [
            one for one in self.manifests if one.subject.kind is CLUSTER_POLICY and one.subject.view.is_of_values
        ]
        unseen = [*self.unseen, *((one.file, "values") for one in policies)]
        return replace(self, manifests=[one for one in self.manifests if one not in policies], unseen=unseen)

    def judged(self, context: Context) -> Outcome:
        if self.has_sets:
            return files.check(self.tree, context, render=True)
        return files.check_as_given(list(self.tree.given.values()), context)


def read(tree: FileTree) -> Given:
    for skip in tree.skipped:  # a plan without a part of the change could be called safe
        raise UserError(f"cannot plan without {skip.file}: {skip.why}")
    reader = FileReader(tree)
    jobs, pieces = kustomize.render_jobs(reader, render=True, plain_pods=True, every=True)
    jobs += charts.render_jobs(reader, render=True, plain_pods=True, every=True)[0]
    if len(jobs) > 1:
        raise UserError(f"a plan is for one set, so name one of {listing([_name(job, tree) for job in jobs])}")
    given = Given(tree, has_sets=bool(jobs))
    built = pieces.union(*(job.files for job in jobs))
    found = [item for path, source in tree.given.items() if path not in built for item in _items(source, path)]
    _add(given, found, reader)
    for job in jobs:
        _add_built(given, job, reader)
    return given


def holds_a_set(paths: Iterable[str]) -> bool:
    names = (name for path in paths for name in (os.listdir(path) if os.path.isdir(path) else [path]))
    return any(os.path.basename(name) in SET_FILES for name in names)


def _items(source: Source, path: str) -> Iterator[Item]:
    for document in reading.as_given(source, path).documents:
        for item in items.of(document):
            annotations = mapping_at(item.subject.raw, "metadata", "annotations")
            if not any(hook in annotations for hook in _HOOKS):  # a hook runs once, and is no part of the state
                yield item


def _name(job: RenderJob, tree: FileTree) -> str:
    source = tree.source(job.root)
    return os.path.dirname(source.name if source else job.root) or "."


def _add_built(given: Given, job: RenderJob, reader: FileReader) -> None:
    name, output = _name(job, given.tree), rendering.attempt(job.invocation)
    if isinstance(output, NotRendered):
        raise UserError(f"cannot plan without the {job.noun} {name}: it is not rendered, as {output}")
    found = list(_items(Source(name, output.encode()), job.root))
    for item in found:
        item.subject = KubeObject(_as_it_will_be(item.subject.raw, job.noun))
    # Our copy of a kustomization has no secret's file and nothing remote, so what it builds must not be written.
    is_whole = not job.left_out and all(item.subject.written_kind != "Secret" for item in found)
    made_by = "" if job.noun == "kustomization" and is_whole else job.noun
    inflated = [item for item in job.rendered(output, False).items if "helmCharts" in item.subject.raw]
    _add(given, [*found, *inflated], reader, name, made_by)
    given.unseen += [(name, job.left_out)] * bool(job.left_out)


def _as_it_will_be(raw: Json, noun: str) -> Json:
    """Takes out what only our way of rendering has put in."""
    is_stand_in = noun == "chart" and text_at(raw, "metadata", "namespace") == charts.RELEASE
    own = {"annotations": {kustomize.ORIGIN: None}} | ({"namespace": None} if is_stand_in else {})
    metadata = {key: value for key, value in merged(raw.get("metadata"), own).items() if value != {}}
    return raw | {"metadata": metadata}


def _add(given: Given, written: Sequence[Item], reader: FileReader, built_from: str = "", made_by: str = "") -> None:
    def name_of(item: Item) -> str:
        return built_from or given.tree.given[item.file].name

    for item in written:
        if item.subject.written_kind:
            given.manifests.append(Manifest(item.subject, name_of(item), made_by))
        elif item.subject.config_maps and not item.subject.raw:
            raise UserError(f"{name_of(item)} holds a bare config; a plan needs its ConfigMap or its Helm values")
    more = implied.expanded(list(written), Texts(), reader)[len(written) :]
    for item in (item for item in written if not item.subject.written_kind and "helmCharts" not in item.subject.raw):
        if not any(other.file == item.file and other.subject.target for other in more):
            more += _as_operators_values(item, name_of(item))
    for item in more:
        subject = item.subject
        if isinstance(subject.view if subject.target else None, Release):
            given.unseen += ((name_of(item), path) for path in _unseen_values(subject.view.values))
        elif item.depth:
            given.manifests += [Manifest(subject, name_of(item), is_embedded=True)] * bool(subject.kind)
        elif subject.written_kind in ("ConfigMap", "ClusterPolicy"):  # and not the nodes that a NodePool implies
            given.manifests.append(Manifest(subject, name_of(item), "release" if item.label else "values"))


def _as_operators_values(item: Item, name: str) -> Iterator[Item]:
    """Takes values that are too few for `check` to tell their chart, such as only a driver's version."""
    if not item.subject.raw.keys() <= {*SECTIONS, *_OTHER_VALUES}:
        raise UserError(f"{name} holds something that has no `kind`, and is not the GPU Operator's values")
    return implied.of_values("gpu-operator", Release(item.subject.raw, "", is_whole=False), item.origin, item)


def _unseen_values(values: Json) -> list[str]:
    """Lists the values that choose a program, but that no object shows to compare them with."""
    if dig(values, "gpuCluster", "deployCR"):  # we follow the operator's values only into a ClusterPolicy
        return ["gpuCluster.deployCR"]
    if values.keys().isdisjoint(SECTIONS):  # another of NVIDIA's charts
        return list(map(str, values))
    return ["operator.version"] if "version" in mapping_at(values, "operator") else []
