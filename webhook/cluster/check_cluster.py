"""`check --cluster`: one look at a live cluster."""

from collections.abc import Iterator

from webhook.api.context import Context, Snapshots
from webhook.api.findings import Finding
from webhook.api.kinds import CLUSTER_POLICY, CONFIG_MAP, NODE
from webhook.api.settings import Settings
from webhook.cluster import api
from webhook.cluster.cache import Cache
from webhook.cluster.watcher import Watcher
from webhook.engine import judge
from webhook.engine.attribution import Batch
from webhook.engine.objects import KubeObject
from webhook.fields import dig, mappings_at, path_text, text_at
from webhook.load import contexts
from webhook.load.located import Located
from webhook.report.model import Report

_JUDGED = (
    *(f"/api/v1/{kind}" for kind in ("nodes", "configmaps", "pods")),
    *(f"/apis/apps/v1/{kind}" for kind in ("deployments", "statefulsets", "daemonsets", "replicasets")),
    *(f"/apis/batch/v1/{kind}" for kind in ("jobs", "cronjobs")),
)


def context(client: api.Client, settings: Settings) -> Context:
    snapshots = Snapshots(Context(settings, live=True))
    Cache(client, snapshots, Watcher.load)
    return snapshots.current


def judge_running(client: api.Client, live: Context, background: list[KubeObject]) -> Report:
    judged = {NODE.identify(name) for name in live.fleet.nodes}
    judged |= {
        CONFIG_MAP.identify(each.name, each.namespace) for group in live.config_maps.values() for each in group.values()
    }
    judged |= {CLUSTER_POLICY.identify(live.policy.name)} if live.policy else set()
    whole, batch = contexts.build(live, [], background), Batch(judged, complete=True)
    findings: list[Located] = []
    texts: dict[str, bytes] = {}
    for subject in _running(client, (*_JUDGED, api.CLUSTER_POLICIES) if live.policy else _JUDGED):
        findings += (_located(finding, subject, texts) for finding in judge.judge(subject, whole, batch).findings)
    return Report(findings, texts, scope="the cluster")


def _running(client: api.Client, paths: tuple[str, ...]) -> Iterator[KubeObject]:
    """What a workload made is judged once, in that workload."""
    for path in paths:
        for raw in client.items(path):
            owners = mappings_at(raw, "metadata", "ownerReferences")
            owned = any(KubeObject(owner).template_path for owner in owners)  # by group too: Volcano also has a Job
            static = any(owner.get("kind") == "Node" for owner in owners)  # admission never judges a kubelet's write
            finished = text_at(raw, "status", "phase") in ("Succeeded", "Failed")
            if raw["kind"] == "ConfigMap" or not (owned or static or finished):
                yield KubeObject(raw)


def _located(finding: Finding, subject: KubeObject, texts: dict[str, bytes]) -> Located:
    """An embedded text stands in for the file, so that its lines can be shown."""
    path, file = path_text(finding.path), "<cluster>"
    line = column = None
    if finding.spot:
        file = f"{subject.label}/{finding.path[-1]}"
        texts[file] = str(dig(subject.raw, *map(str, finding.path))).encode()
        line, column = finding.spot.line + 1, finding.spot.column + 1
    return Located(
        finding.rule, finding.severity, finding.message, finding.help, file, line, column, subject.label, path
    )
