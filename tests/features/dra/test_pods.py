import pytest

from tests.support import dra as o
from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.judging import mutated, verdict
from webhook.engine import judge
from webhook.engine.attribution import Batch
from webhook.engine.objects import KubeObject
from webhook.hardware.dra.claims import TEMPLATE

TOLERATION = {"key": m.GPU, "operator": "Exists", "effect": "NoSchedule"}
MISSING, UNUSED = "dra-claim-missing", "dra-claim-unused"
NIC = o.template(o.request(of="net.example.com"))


def compute_domain(template):
    spec = {"channel": {"resourceClaimTemplate": {"name": template}}}
    return m.thing("ComputeDomain", "fabric", "resource.nvidia.com/v1beta1", spec=spec)


def test_a_template_is_missing_only_where_there_is_a_sign_of_it():
    pod = o.pod(namespace="ml")
    assert verdict(pod) == verdict(o.template(name="else", namespace="other"), pod) == []
    assert verdict(o.template(), pod) == verdict(o.template(namespace="ml"), o.pod()) == []
    assert verdict(o.template(name="ones", namespace="ml"), pod) == [(MISSING, "error")]
    assert verdict(o.template(name="${NAME}", namespace="ml"), pod) == []
    assert verdict(o.template(namespace="other"), pod) == [(MISSING, "warning")]
    assert verdict(o.claim(namespace="ml"), pod) == [(MISSING, "warning")]


@pytest.mark.parametrize(
    ("known", "named"),
    [("one-card", "rack-channel"), ("gpus-2", "gpus-4"), ("gpus", "gpus-2"), ("channel-a", "channel-b")],
)
def test_among_files_a_template_of_another_name_may_be_made_elsewhere(known, named):
    template, pod = o.template(name=known, namespace="ml"), o.pod(template=named, namespace="ml")
    assert verdict(template, pod) == []
    in_cluster = judge.judge(KubeObject(pod), judging.cluster_of([template]), Batch())
    assert [finding.rule for finding in in_cluster.findings] == [MISSING]


def test_a_pod_that_has_its_claim_needs_the_template_no_longer():
    status = {"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": "app-gpu-x"}]}
    assert verdict(o.template(name="ones"), o.pod(nodeName="n1") | {"status": status}) == []


def test_a_compute_domains_channel_is_known_and_needs_a_container():
    assert verdict(compute_domain("channel"), o.pod(template="chanel")) == [(MISSING, "error")]
    assert verdict(compute_domain("channel"), o.pod(template="applied-separately")) == []
    pod = m.pod(m.container(), resourceClaims=[{"name": "imex", "resourceClaimTemplateName": "channel"}])
    assert verdict(compute_domain("channel"), pod) == [(UNUSED, "warning")]
    with_limit = m.container(resources={"claims": [{"name": "gpu"}], "limits": {m.GPU: 1}})
    assert verdict(o.template(o.request(of="compute-domain-default-channel.nvidia.com")), o.pod(with_limit)) == []


@pytest.mark.parametrize(("name", "expected"), [("single-gpu", [(UNUSED, "warning")]), ("gpu-rdma", []), ("fast", [])])
def test_an_unlisted_claim_that_we_cannot_see_is_judged_by_its_name(name, expected):
    assert verdict(m.pod(m.container(), resourceClaims=[{"name": "a", "resourceClaimTemplateName": name}])) == expected


def test_any_container_may_list_a_claim_and_every_request_of_a_template_needs_one():
    assert verdict(o.template(), o.pod(m.container(), initContainers=[o.user("init")])) == []
    assert verdict(NIC, o.pod(m.container())) == []
    requests = o.request(), o.request(name="second")
    assert verdict(o.template(*requests), o.pod(o.user(request="gpu"))) == [(UNUSED, "warning")]
    assert verdict(o.template(*requests), o.pod(o.user(request="gpu"), o.user("b", request="second"))) == []
    assert verdict(o.claim(*requests), o.pod(o.user(request="gpu"), claim="one")) == []


def test_a_container_with_a_claim_is_judged_in_a_pod_that_has_none():
    assert verdict(m.pod(o.user())) == [("dra-claim-undeclared", "error")]


def test_one_claim_for_several_pods_is_left_alone_where_that_is_meant():
    def workload(kind="Deployment", **spec):
        return m.workload(kind, o.pod(claim="one"), **spec)

    shared = [("dra-claim-shared", "warning")]
    for many in (workload("DaemonSet"), workload("CronJob", parallelism=2), workload("StatefulSet", replicas=2)):
        assert verdict(o.claim(), many) == shared
    assert verdict(o.claim(), workload(replicas=1)) == []
    assert verdict(o.claim(config=[o.config(sharing={"strategy": "MPS"})]), workload(replicas=2)) == []
    assert verdict(o.claim(o.request(of="net.example.com")), workload(replicas=2)) == []


def test_a_limit_is_offered_where_a_class_serves_it():
    node = m.node(offers={})
    assert verdict(node, o.stock_class(), m.gpu_pod()) == [("resource-not-offered", "warning")]
    assert verdict(node, o.stock_class(extendedResourceName=m.GPU), m.gpu_pod()) == []


@pytest.mark.parametrize(
    "others",
    [
        [o.template()],
        [o.template(o.first_available(o.option(of="other"), o.option(of=o.MIG)))],
        [o.template(o.request(of="big")), o.device_class("big", f'"{o.NVIDIA}" == device.driver && true')],
        [o.template(o.request(f"device.driver == '{o.NVIDIA}'", of="all")), o.device_class("all")],
    ],
)
def test_a_pod_with_a_gpu_claim_gets_the_toleration_and_nothing_else(others):
    pod = o.pod(o.user(), m.container(name="sidecar"))
    result = mutated(m.runtime_class(), *others, pod)
    assert result == pod | {"spec": pod["spec"] | {"tolerations": [TOLERATION]}} == mutated(*others, result)


def test_other_claims_and_pods_that_decline_get_nothing():
    either = o.device_class("either", f"device.driver == '{o.NVIDIA}' || true")
    for others in ([], [NIC], [o.template(o.request(of="gpu.amd.com"))], [either, o.template(o.request(of="either"))]):
        assert mutated(*others, o.pod()) == o.pod()
    for switch in ("gpu", "toleration"):
        declining = o.pod(annotations={f"hwadmit.io/{switch}": "false"})
        assert mutated(o.template(), declining) == declining
    for setting in ("mutate", "toleration"):
        assert mutated(o.template(), o.pod(), gpu={setting: False}) == o.pod()


NIC_CLASS = o.device_class("net.example.com", "device.driver == 'net.example.com'")


def waiting_for(template, **fields):
    user = m.container(resources={"claims": [{"name": "device"}]})
    return m.pod(user, resourceClaims=[{"name": "device", "resourceClaimTemplateName": template}], **fields)


def admitted(raw, *others):
    """Whether it gets the toleration in a cluster of these objects, and what is said of it."""
    result = judge.judge(KubeObject(raw), judging.cluster_of(others), Batch())
    return TOLERATION["key"] in str(result.patch), [finding.message for finding in result.findings]


@pytest.mark.parametrize(
    ("template", "classes", "expected"),
    [
        ("one", [o.stock_class(), o.stock_class("mig")], True),
        ("one-gpu", [o.stock_class(), NIC_CLASS], True),
        ("one-gpu", [NIC_CLASS], False),
        ("one-gpu", [], False),
    ],
)
def test_a_pod_that_comes_before_its_template_gets_the_toleration_where_that_is_for_a_gpu(template, classes, expected):
    assert admitted(waiting_for(template), *classes) == (expected, [])


@pytest.mark.parametrize("other", [NIC_CLASS, o.device_class("any")])
def test_a_pod_whose_template_may_be_for_anything_is_told_that_it_gets_none(other):
    cluster, pod = (o.stock_class(), other), waiting_for("one")
    told = "there is no ResourceClaimTemplate `one` yet, so the pod gets no toleration for GPU nodes"
    assert admitted(pod, *cluster) == (False, [told])
    stored = pod | {"metadata": pod["metadata"] | {"resourceVersion": "1"}}
    declining = waiting_for("one", annotations={"hwadmit.io/toleration": "false"})
    for quiet in (waiting_for("one", tolerations=[TOLERATION]), declining, m.workload("Deployment", pod), stored):
        assert admitted(quiet, *cluster) == (False, [])
    assert verdict(*cluster, pod) == []


def test_files_do_not_show_that_a_cluster_has_no_other_class():
    assert mutated(o.stock_class(), waiting_for("one")) == waiting_for("one")


def test_beside_a_limit_a_claims_container_gets_no_void_unless_that_would_lift_a_denial():
    def hidden(**settings):
        pod = o.pod(o.user(), m.container({m.GPU: 1}, name="limit"), m.container(name="sidecar"))
        spec = mutated(o.template(), pod, **settings)["spec"]
        assert spec["tolerations"] == [TOLERATION]
        return [each["name"] for each in spec["containers"] if "env" in each]

    assert hidden() == ["sidecar"]
    assert hidden(rules={"gpu-visible-devices": "deny"}) == ["app", "sidecar"]


def test_a_claim_for_another_device_opens_no_gpu_to_its_container():
    pod = o.pod(o.user(), m.container({m.GPU: 1}, name="limit"))

    def is_hidden(raw, *others):
        return "env" in mutated(*others, raw)["spec"]["containers"][0]

    assert is_hidden(pod, NIC, NIC_CLASS)
    assert not is_hidden(pod) and not is_hidden(pod, NIC)  # nothing shows what the claim is for
    either = o.template(o.first_available(o.option(of="net.example.com"), o.option()))
    assert not is_hidden(pod, either, NIC_CLASS)
    noted = {"hwadmit.io/added-runtime-class": "nvidia"}
    assert is_hidden(o.pod(*pod["spec"]["containers"], annotations=noted, runtimeClassName="nvidia"), NIC, NIC_CLASS)
    for annotations in ({}, {"hwadmit.io/readiness": "false"}):
        of_earlier_release = mutated(o.pod(*pod["spec"]["containers"], annotations=annotations))
        assert mutated(NIC, NIC_CLASS, of_earlier_release) == of_earlier_release


def test_an_unrendered_template_may_hold_the_claim(tmp_path):
    (tmp_path / "a.yaml").write_text(m.text(o.template(name="ones"), o.pod()))
    (tmp_path / "class.yaml").write_text("{{ range . }}\n" + m.text(o.stock_class()) + "  {{ .x }}: [\n{{ end }}\n")
    assert MISSING in hwadmit("check", tmp_path).stdout
    (tmp_path / "b.yaml").write_text("{{ range . }}\n" + m.text(o.template()) + "  {{ .x }}: [\n{{ end }}\n")
    assert MISSING not in hwadmit("check", tmp_path).stdout


def test_a_kind_that_keeps_its_container_apart_from_its_claims_is_left_alone():
    model = {"modelFormat": {"name": "huggingface"}, "resources": {"claims": [{"name": "gpu"}]}}
    for more in ({}, {"containers": [m.container(name="sidecar")]}):
        predictor = {"resourceClaims": o.pod()["spec"]["resourceClaims"], "model": model} | more
        service = m.thing("InferenceService", "chat", "serving.kserve.io/v1beta1", spec={"predictor": predictor})
        assert verdict(o.template(), service) == []


def test_what_an_api_server_has_taken_is_not_called_invalid():
    """A later Kubernetes may allow it."""
    new_source = m.pod(o.user(), resourceClaims=[{"name": "gpu", "somethingNew": "x"}])
    new_field = "device.drivers == 'a'"
    for raw in (
        new_source,
        o.claim(o.request(counts=1)),
        o.claim(o.request(new_field)),
        o.device_class("a", new_field),
    ):
        assert [severity for _, severity in verdict(raw)] == ["error"]
        raw["metadata"]["uid"] = "a-uid"
        assert verdict(raw) == []


def in_cluster(context, raw):
    return [each.rule for each in judge.judge(KubeObject(raw), context, Batch()).findings]


def test_in_a_cluster_only_what_we_have_listed_in_the_own_namespace_shows_that_something_is_missing():
    context = judging.cluster_of([o.template(namespace="other"), o.claim(namespace="ml")])
    assert in_cluster(context, o.pod(namespace="third")) == []
    assert in_cluster(context, o.pod(namespace="ml")) == [MISSING]
    forbidden = context.with_tables({TEMPLATE.id: context.blank})
    assert in_cluster(forbidden, o.pod(namespace="ml")) == []

    claim = o.claim(o.request(of="fpga"))
    assert in_cluster(context, claim) == []
    assert in_cluster(judging.cluster_of([o.stock_class()]), claim) == ["dra-class-unknown"]
