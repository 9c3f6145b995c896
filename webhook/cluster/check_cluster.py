"""Takes one look at a live cluster, for `check --cluster`."""

from collections.abc import Iterator
from typing import Any

from webhook.api.context import Context
from webhook.api.findings import Finding
from webhook.api.kinds import Kind
from webhook.api.settings import CoreSettings
from webhook.api.watches import Watch
from webhook.cluster.cache import Cache
from webhook.cluster.discovery import is_served_at
from webhook.cluster.reader import ApiError, Reader
from webhook.engine import judge, overlay
from webhook.engine.attribution import Batch
from webhook.engine.contexts import Snapshots
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.fields import Json, dig, mappings_at, path_text
from webhook.kube.status import has_ended
from webhook.report.model import Report
from webhook.sources.located import Located
from webhook.sources.tree import Skip


def context(client: Reader, settings: CoreSettings) -> Context:
    snapshots = Snapshots(settings)
    Cache(client, snapshots, once=True)
    return snapshots.current


def judge_running(client: Reader, live: Context, background: list[KubeObject]) -> Report:
    kinds = [kind for kind in live.registry.judged_kinds if kind.in_api]
    judged = {kind.identify(name, namespace) for kind in kinds for namespace, name in live.table(kind).names()}
    whole, batch = overlay.laid_over(live, background), Batch(judged, complete=True)
    findings: list[Located] = []
    texts: dict[str, bytes] = {}
    skipped: list[Skip] = []
    for kind in kinds:
        for subject in _running(client, kind, skipped):
            findings += (_located(finding, subject, texts) for finding in judge.judge(subject, whole, batch).findings)
    return Report(findings, texts, scope="the cluster", skipped=skipped)


def gaps(client: Reader, live: Context) -> list[Skip]:
    """Lists the kinds that a Context is without, as this account may not list them."""
    kinds = dict.fromkeys(watch.kind for watch in REGISTRY.enabled_of(Watch, live.settings))
    unlisted = (kind for kind in kinds if kind.may_be_forbidden and not live.table(kind).is_listed())
    return [skip for kind in unlisted for skip in _forbidden(client, kind)]


def _forbidden(client: Reader, kind: Kind[Any]) -> list[Skip]:
    """Returns a skip for a forbidden kind, unless the cluster has no such kind and so nothing is missed."""
    is_served = any(is_served_at(client, kind.path(version=version)) for version in kind.versions)
    return [Skip(kind.plural, "not allowed to list them")] if is_served else []


def _running(client: Reader, kind: Kind[Any], skipped: list[Skip]) -> Iterator[KubeObject]:
    for version in kind.versions:
        try:
            listed = client.items(kind.path(version=version))
            yield from (KubeObject(raw) for raw in listed if kind.template is None or _is_judged_itself(raw))
        except ApiError as failure:
            if failure.status == 404:  # the cluster has no such kind, or not in this version
                continue
            if failure.status != 403 or not kind.may_be_forbidden:
                raise
            skipped += _forbidden(client, kind)
        return


def _is_judged_itself(raw: Json) -> bool:
    """Returns whether a pod or workload is judged. What a workload made is judged once, in that workload."""
    owners = mappings_at(raw, "metadata", "ownerReferences")
    owned = any(KubeObject(owner).template_path for owner in owners)  # by group too: Volcano also has a Job
    static = any(owner.get("kind") == "Node" for owner in owners)  # admission never judges a kubelet's write
    return not (owned or static or has_ended(raw))


def _located(finding: Finding, subject: KubeObject, texts: dict[str, bytes]) -> Located:
    """Places a finding. An embedded text stands in for the file, so that its lines can be shown."""
    path, file = path_text(finding.path), "<cluster>"
    line = column = None
    if finding.position:
        file = f"{subject.label}/{finding.path[-1]}"
        texts[file] = str(dig(subject.raw, *map(str, finding.path))).encode()
        line, column = finding.position.line + 1, finding.position.column + 1
    located = Located(
        finding.rule, finding.severity, finding.message, finding.help, file, line, column, subject.label, path
    )
    located.end_in(finding.position.source if finding.position else "")
    return located
