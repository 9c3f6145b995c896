"""Warnings as Events, through a real API server and with the shipped RBAC."""

import pytest

from tools.harness import install
from tools.harness import manifests as m
from tools.harness.processes import eventually
from webhook.admission import review, warned
from webhook.admission.warned import Reference, Warned
from webhook.api.findings import Severity
from webhook.api.grammar import LIMIT
from webhook.cluster import api as client_api
from webhook.server import events

SEES_ALL = {"env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}]}
RULE = "[gpu-visible-devices]"


@pytest.fixture(scope="module")
def server(api, tmp_path_factory):
    api.apply([m.runtime_class()])
    with install.installed(api, tmp_path_factory.mktemp("hwadmit")) as running:
        yield running


def doubtful(name, namespace, limits=None):
    return m.gpu_pod(limits or {m.GPU: 1}, SEES_ALL, name=name, namespace=namespace)


def written(api, namespace):
    found = api.get("events", "-n", namespace, "--field-selector=reason=AdmissionWarning")["items"]
    return sorted((event["involvedObject"]["name"], event["message"]) for event in found)


def names_up_to(api, namespace, last):
    """Events are written in order, so once the last is there, no earlier one is still to come."""
    eventually(lambda: last in dict(written(api, namespace)))
    return [name for name, _ in written(api, namespace)]


def test_a_warning_shows_in_kubectl_describe_after_a_server_side_apply(api, server):
    namespace = api.namespace("described")
    said = api.apply([doubtful("app", namespace)], "--server-side").stderr
    [(_, message)] = eventually(lambda: written(api, namespace))
    assert message.endswith(RULE) and message in said
    assert message in api.kubectl("describe", "-n", namespace, "pod", "app").stdout


def test_a_dry_run_a_denial_and_a_clean_write_leave_none(api, server):
    namespace = api.namespace("unwritten")
    assert RULE in api.apply([doubtful("tried", namespace)], "--dry-run=server").stderr
    refused = doubtful("refused", namespace)
    refused["metadata"]["annotations"] = {"nokia.k8s.io/cpus": "{"}
    assert "denied the request" in api.apply([refused], check=False).stderr
    api.apply([m.gpu_pod(name="clean", namespace=namespace), doubtful("last", namespace)])
    assert names_up_to(api, namespace, "last") == ["last"]


def test_a_burst_is_cut_short_and_crowds_out_no_other_namespace(api, server):
    busy, quiet = api.namespace("busy"), api.namespace("quiet")
    for number in range(70):  # which two windows cannot take
        api.create(f"/api/v1/namespaces/{busy}/pods", doubtful(f"p{number}", busy))
    api.apply([doubtful("last", quiet)])
    assert names_up_to(api, quiet, "last") == ["last"]
    assert 30 <= len(written(api, busy)) <= 60


def test_one_write_leaves_only_its_first_ten_warnings(api, server):
    namespace = api.namespace("wordy")
    containers = [m.container({m.GPU: 1}, name=f"c{number}", **SEES_ALL) for number in range(12)]
    said = api.apply([m.pod(*containers, name="app", namespace=namespace)]).stderr
    assert said.count(RULE) == 12
    api.apply([doubtful("last", namespace)])
    assert names_up_to(api, namespace, "last") == ["app"] * 10 + ["last"]


def about_pod(namespace, name):
    return Warned(Reference("v1", "Pod", namespace, name, ""), ("doubtful",))


def test_a_tenth_of_a_second_follows_each_event_even_a_refused_one(api):
    namespace, pauses = api.namespace("paced"), []

    def sleep(seconds):
        pauses.append((len(written(api, namespace)), seconds))

    recorder = events.Recorder(client_api.connect(str(api.kubeconfig)), sleep)
    for place, name in ((namespace, "first"), ("absent", "refused"), (namespace, "last")):
        recorder.offer(about_pod(place, name), 0)
    recorder.start()
    eventually(lambda: len(pauses) == 3)
    assert pauses == [(1, 0.1), (1, 0.1), (2, 0.1)]


def test_a_thousand_events_wait_and_one_that_was_dropped_can_be_told_again(api):
    namespace, pauses = api.namespace("queued"), []
    recorder = events.Recorder(client_api.connect(str(api.kubeconfig)), pauses.append)
    names = [f"p{number:04}" for number in range(1002)]
    for number, name in enumerate(names):
        now = 60 * number  # a window each, so that only the queue is a limit
        recorder.offer(about_pod(namespace, name), now)
    recorder.start()
    eventually(lambda: len(pauses) >= 1000, 120)
    recorder.offer(about_pod(namespace, names[-1]), now)
    assert names_up_to(api, namespace, names[-1]) == [*names[:1000], names[-1]]


def test_a_nodes_event_is_kept_from_tenants_and_a_failure_stops_no_later_one(api):
    node = api.create("/api/v1/nodes", m.node(name="told"))
    recorder = events.Recorder(client_api.connect(str(api.kubeconfig)))
    recorder.start()
    about = Reference("v1", "Node", "", "told", node["metadata"]["uid"])
    recorder.offer(Warned(Reference("v1", "Pod", "no/such", "app", ""), ("lost",)), 0)
    for now in (0, 59, 60):  # the second is a repeat within the window
        recorder.offer(Warned(about, ("é" * 600,)), now)
    recorder.offer(Warned(about._replace(name="zz"), ("last",)), 60)
    assert names_up_to(api, "kube-system", "zz") == ["told", "told", "zz"]
    assert "é" * 512 in api.kubectl("describe", "node", "told").stdout
    api.kubectl("delete", "node", "told")


def test_a_pod_that_has_no_name_yet_is_told_of_on_its_controller():
    def about(*owners):
        pod = {"apiVersion": "v1", "metadata": {"generateName": "app-", "ownerReferences": list(owners)}}
        request = review.Review("", "", "CREATE", "Pod", "", "ml", "", "", False, pod, None)
        warning = LIMIT.at((), "doubtful")
        warning.severity = Severity.WARNING
        result = warned.of(request, [warning])
        return result and result.about

    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "train", "uid": "1"}
    assert about(owner | {"controller": True}) == Reference("batch/v1", "Job", "ml", "train", "1")
    assert about(owner) is None and about(owner | {"controller": True, "name": "x" * 254}) is None


@pytest.mark.parametrize(("value", "is_on"), [(False, False), (None, True)])  # None as `--reuse-values` leaves it
def test_the_chart_value_switches_the_setting_and_the_right(api, value, is_on):
    by_kind = {each["kind"]: each for each in install.rendered(api, {"events": value})}
    assert install.writes_events(by_kind.values()) == is_on
    assert any("events" in rule["resources"] for rule in by_kind["ClusterRole"]["rules"]) == is_on
