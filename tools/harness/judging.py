"""The engine, called as `check` calls it."""

import json
from dataclasses import replace

from tools.harness import manifests
from tools.harness.programs import ROOT
from webhook.api.update_checks import UpdateCheck
from webhook.api.watches import Watch
from webhook.engine import contexts
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.engine.settings import Settings
from webhook.fix import rewrite
from webhook.lint import files
from webhook.sources.documents import Source

CASES = ROOT / "tests/cases"


def cases():
    for index in sorted(CASES.glob("*/expected.json")):
        for case in json.loads(index.read_text()):
            yield index.parent / case["file"], case


def outcome(*documents, background=(), **settings):
    data = documents[0] if isinstance(documents[0], bytes) else manifests.text(*documents).encode()
    context = contexts.for_files(Settings.model_validate(settings))
    return files.check_as_given([Source("test.yaml", data)], context, [KubeObject(raw) for raw in background])


def cluster_of(objects, settings=None):
    """The Context of a server whose watches have listed these objects."""
    snapshots = contexts.Snapshots(settings or Settings())
    subjects = [KubeObject(raw) for raw in objects]
    watches = REGISTRY.enabled_of(Watch, snapshots.current.settings)
    for watch in sorted(watches, key=lambda each: each.only is not None):  # other objects say where these look
        views = {each.identity[1:]: each.view for each in subjects if each.kind is watch.kind}
        table = snapshots.current.table(watch.kind).changed(views)
        listed = table.listed | {scope.namespace for scope in watch.scopes(snapshots.current) if not scope.name}
        snapshots.update(watch.kind, lambda _, table=table, listed=listed: replace(table, listed=listed))
    return snapshots.current


def findings(*documents, **settings):
    return outcome(*documents, **settings).findings


def verdict(*documents, **settings):
    return [(finding.rule, finding.severity.value) for finding in findings(*documents, **settings)]


def mutated(*documents, **settings):
    """The last object, after mutation."""
    return rewrite.objects(outcome(*documents, **settings).files)[-1]


def fixed(source):
    return rewrite.fixed(outcome(source).files[0])


# These need an old object and a list of pods, which only admission has.
OF_UPDATES = {rule.id for check in REGISTRY.all_of(UpdateCheck) for rule in check.rules}


def review(raw, old=None, user="admin", version="v1", **fields):
    request = {
        "uid": "a-uid",
        "operation": "UPDATE" if old else "CREATE",
        "namespace": (raw or old)["metadata"].get("namespace", "default"),
        "userInfo": {"username": user},
        "object": raw,
        "oldObject": old,
    }
    return {"apiVersion": f"admission.k8s.io/{version}", "kind": "AdmissionReview", "request": request | fields}


def worst(*documents, **settings):
    return min((severity for _, severity in verdict(*documents, **settings)), default="fine")
