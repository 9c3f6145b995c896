"""Admission, through a real API server and the shipped conditions, finds what the command line finds."""

import json
from contextlib import ExitStack

import pytest

from tests.support import cpu_manager
from tools.harness import install, judging
from tools.harness import manifests as m
from tools.harness.install import APPLY, path_of, store
from tools.harness.processes import eventually
from webhook.engine import examples
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY, RULES

# Their failing examples never reach a validating webhook. A test holds Kubernetes to each refusal.
NEVER_SENT = {
    "file-encoding": "it is about the file, and kubectl sends JSON",
    "yaml-syntax": "kubectl cannot read the file",
    "configmap-shape": "the API server cannot decode it",
    "pod-field-type": "the API server cannot decode it",
    "pod-field-misplaced": "strict validation refuses the field, and without it the field is dropped",
    "dra-claim-undeclared": "the API server's own validation comes first",
    "dra-invalid": "the API server's own validation comes first",
    "dra-selector-invalid": "the API server's own validation comes first",
    "hugepages-amount": "the API server's own validation comes first",
    "hugepages-name": "the API server's own validation comes first",
    "resource-amount": "the API server's own validation comes first",
    "resource-name": "the API server's own validation comes first",
    "resource-request-limit": "the API server's own validation comes first",
}
OF_HELM_VALUES = {rule for rule in RULES if rule.startswith("values-")}  # a cluster sees only what a chart makes
# No kind of the API holds a kubelet's file, and the server does not watch DaemonSets.
OF_FILES = {"kubelet-reserves-nothing", "stack-mps-daemon"}


@pytest.fixture(scope="module")
def serving(api, tmp_path_factory):
    """A function that gives a server with these settings, and stops the one before."""
    api.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
    api.define("nvidia.com", "NVIDIADriver", "nvidiadrivers", "Cluster", "v1alpha1")
    api.define("nvidia.com", "GPUCluster", "gpuclusters", "Cluster", "v1alpha1")
    cpu_manager.define_kinds(api)
    running = {}
    with ExitStack() as stack:

        def with_settings(settings):
            if running.get("settings") != settings:
                stack.close()
                installing = install.installed(api, tmp_path_factory.mktemp("hwadmit"), {"settings": settings})
                running.update(settings=settings, server=stack.enter_context(installing))
            return running["server"]

        yield with_settings


def admit(api, raw):
    """By an apply, which alone tells a Job's default `podReplacementPolicy` from a choice."""
    api.namespace(raw["metadata"].get("namespace", "default"))
    options = {"fieldManager": "test", "dryRun": "All", "fieldValidation": "Strict"}
    response = api.http.patch(path_of(raw), json=raw, params=options, headers=APPLY)
    assert response.is_success or "admission webhook" in response.text, response.text
    return install.verdict_of(response)


def by_settings(rule):
    return json.dumps(examples.of(rule).settings)


@pytest.mark.parametrize(
    "rule",
    sorted(
        set(RULES) - set(NEVER_SENT) - OF_HELM_VALUES - OF_FILES - judging.OF_UPDATES,
        key=lambda rule: (by_settings(rule), rule),
    ),
)
def test_each_rules_examples_get_the_same_verdict_at_admission(api, serving, rule):
    example = examples.of(rule)
    serving(example.settings)
    [finding] = judging.findings(example.failing, **example.settings)
    failing, passing = m.parse(example.failing), m.parse(example.passing)
    blamed = [KubeObject(raw).label for raw in failing].index(finding.object)
    failing_object, passing_object = failing.pop(blamed), passing.pop(blamed)
    # In a cluster the next write may settle a mistake between objects, so there it may only warn.
    expected = [{(rule, finding.severity.value)}, *([{(rule, "warning")}] if failing else [])]
    try:
        for raw in failing:
            store(api, raw)
        eventually(lambda: admit(api, failing_object) in expected)
        for path in set(map(path_of, failing)) - set(map(path_of, passing)):  # the fix may be to delete an object
            api.http.delete(path)
        for raw in passing:
            store(api, raw)
        eventually(lambda: admit(api, passing_object) == set())
    finally:
        for raw in (*failing, *passing):
            if raw["kind"] != "Namespace":  # no controller is here to finish deleting it
                api.http.delete(path_of(raw))


@pytest.mark.parametrize("rule", sorted(set(NEVER_SENT) - {"file-encoding"}))
def test_kubernetes_itself_refuses_the_examples_that_are_never_sent(api, serving, tmp_path, rule):
    serving({})
    for text, status in zip(examples.of(rule), (1, 0), strict=True):
        (tmp_path / "example.yaml").write_bytes(text)
        result = api.kubectl("create", "--dry-run=server", "-f", tmp_path / "example.yaml", check=False)
        assert result.returncode == status and "admission webhook" not in result.stderr, result.stderr


def look_alikes():
    """Pods with one sign of hardware each, and no real request that would bring them to us anyway."""
    for switch in REGISTRY.switches:
        yield m.pod(m.container(), labels={switch: "false"})
        yield m.pod(m.container(), annotations={switch: "no"})
    for name in REGISTRY.authors_annotations:
        if "/" in name:  # with no domain, a similar name may be anybody's
            yield m.pod(m.container(), annotations={name[:-1]: "true"})
    for domain in ("nvida.com", "nivida.com", "nvdia.com", "nvidia.org"):
        yield m.pod(m.container({f"{domain}/gpu": 1}))
    yield m.pod(m.container({"nokia.k8s.io/exclusiv-pool": 1}))


@pytest.mark.parametrize("kind", ["Pod", "Deployment", "CronJob"])
def test_each_sign_of_hardware_brings_a_pod_to_the_webhook(api, serving, kind):
    serving({})
    for pod in look_alikes():
        raw = pod if kind == "Pod" else m.workload(kind, pod)
        expected = set(judging.verdict(raw))
        assert expected and admit(api, raw) == expected, raw


def single_objects():
    for text in dict.fromkeys(path.read_bytes() for path, _ in judging.cases()):
        outcome = judging.outcome(text)
        documents = outcome.files[0].documents
        found = [subject for document in documents for _, subject in document.objects]
        if len(found) == 1 and found[0].kind and found[0].kind.in_api and not any(each.findings for each in documents):
            yield text, found[0].raw, {(each.rule, each.severity.value) for each in outcome.findings}


OF_LATER_RELEASES = ["derivedAttributes"]  # valid fields that the tests' API server does not know yet


def test_the_command_line_the_dry_run_and_admission_agree_on_the_cases(api, serving):
    client, compared = serving({}).client(verify=False), 0
    api.apply([m.runtime_class()])
    eventually(lambda: "runtimeClassName" in install.dry_run(api, m.gpu_pod()).json()["spec"])
    for text, raw, expected in single_objects():
        api.namespace(raw["metadata"].get("namespace", "default"))
        report = client.post("/v1/dry-run", content=text).json()
        assert {(each["rule"], each["severity"]) for each in report["findings"]} == expected, text
        response = install.dry_run(api, raw)
        if response.is_success or "admission webhook" in response.text:
            assert install.verdict_of(response) == expected, text
            compared += 1
        elif not any(field in response.text for field in OF_LATER_RELEASES):  # it refuses it by itself, so we must too
            assert "error" in {severity for _, severity in expected}, response.text
    assert compared > 100
