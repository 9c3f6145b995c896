"""The engine, called as `check` calls it."""

import json

from tests.support import manifests
from tests.support.programs import ROOT
from webhook.api.context import Context
from webhook.api.settings import Settings
from webhook.engine.objects import KubeObject
from webhook.load import files, rewrite
from webhook.load.documents import Source

CASES = ROOT / "tests/cases"


def cases():
    for index in sorted(CASES.glob("*/expected.json")):
        for case in json.loads(index.read_text()):
            yield index.parent / case["file"], case


def outcome(*documents, background=(), **settings):
    data = documents[0] if isinstance(documents[0], bytes) else manifests.text(*documents).encode()
    context = Context(Settings.model_validate(settings))
    return files.check([Source("test.yaml", data)], context, [KubeObject(raw) for raw in background])


def findings(*documents, **settings):
    return outcome(*documents, **settings).findings


def verdict(*documents, **settings):
    return [(finding.rule, finding.severity.value) for finding in findings(*documents, **settings)]


def mutated(*documents, **settings):
    """The last object, after mutation."""
    return rewrite.objects(outcome(*documents, **settings))[-1]


def fixed(source):
    return rewrite.reindented(outcome(source).files[0])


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
