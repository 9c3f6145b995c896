"""Any field may hold any JSON value. That gets a verdict, never an exception."""

import copy
import json
import random

import pytest

from tests.support import cpu_manager as c
from tests.support import dra
from tests.support.accelerators import tpu_pod
from tests.support.odd_values import ODD, places
from tests.support.workloads import PRODUCT, queue, required
from tools.harness import judging
from tools.harness import manifests as m
from webhook.admission import decide, review
from webhook.engine import contexts, examples
from webhook.engine.settings import Settings
from webhook.fix import rewrite

SETTINGS = [{}, {"recovery": {"enabled": True}, "process_starter_path": "/opt/starter"}]
RICH = m.pinned_pod(
    {m.EXCLUSIVE: 1, m.GPU: 1},
    {"env": [{"name": "A", "value": "b"}], "volumeMounts": [{"name": "v", "mountPath": "/etc/podinfo"}], "args": ["a"]},
    annotations=m.cpus(m.process()),
    volumes=[{"name": "v", "downwardAPI": {"items": [{"path": "labels"}]}}],
    tolerations=[{"key": "a", "effect": "NoSchedule"}],
    initContainers=[m.container(name="init")],
    resources={"limits": {"cpu": "8"}},
)
FAILING = [
    *("gpu-share-kai", "gpu-parallelism", "gpu-driver-capabilities", "gpu-product-selector", "gpu-rollout-stuck"),
    *("quota-key-uncounted", "policy-driver-overlap"),
]
MPS = {"defaultActiveThreadPercentage": 50, "defaultPerDevicePinnedMemoryLimit": {"0": "1Gi"}}
SETS = [
    [RICH],
    [m.workload("Job", RICH, podFailurePolicy={"rules": [{"action": "Ignore"}]})],
    [m.workload("CronJob", m.gpu_pod())],
    [m.runtime_class(scheduling={"nodeSelector": {"a": "b"}}), m.namespace("a", "baseline"), m.gpu_pod(namespace="a")],
    [dra.template(), m.workload("Deployment", dra.pod(dra.user(request="gpu"), nodeName="n1"), replicas=2)],
    [dra.stock_class(config=[dra.config()]), dra.resource_slice(dra.gpu()), dra.claim(dra.request("true", count=2))],
    [
        dra.claim(
            dra.first_available(dra.option()),
            constraints=[{"requests": ["gpu"], "matchAttribute": "a/b"}],
            config=[dra.config(requests=["gpu"], sharing={"strategy": "MPS", "mpsConfig": MPS})],
        )
    ],
    *(m.parse(examples.of(rule).passing) for rule in ("mig-strategy", "gpu-shared-request", "pool-nodes")),
    *(m.parse(examples.of(rule).failing) for rule in FAILING),
    [queue("nvidia.com/gpus")],
    [tpu_pod(affinity=required(PRODUCT, m.A100))],
    *(m.parse(examples.of(rule).failing) for rule in ("cpu-smt-alignment", "cpu-numa-alignment", "crio-power-setting")),
    [c.kubelet_file(**c.STATIC, **c.FULL_CORES, kubeReserved={"cpu": "1"}), c.node(), c.wanting(c.sized(3))],
    [
        c.profile(
            {"kubeletconfig.experimental": "{}", "performance.openshift.io/dra-resource-management": "false"},
            numa={"topologyPolicy": "single-numa-node"},
            hugepages={"pages": [{"size": "1G", "node": 0}]},
            additionalKernelArgs=["quiet"],
        ),
        m.runtime_class("performance-radio", "high-performance", scheduling={"nodeSelector": c.RADIO}),
        m.pod(c.sized(), runtimeClassName="performance-radio"),
    ],
    m.parse(examples.of("hugepages-volume").passing),
]


@pytest.mark.slow
@pytest.mark.parametrize("documents", SETS, ids=lambda documents: documents[0]["kind"])
def test_an_odd_value_anywhere_gets_a_verdict(documents):
    chance = random.Random(1)
    documents = json.loads(json.dumps(documents))
    for holder, key in list(places(documents)):
        kept = holder[key]
        for odd in ODD:
            holder[key] = copy.deepcopy(odd)
            settings = chance.choice(SETTINGS)
            outcome = judging.outcome(json.dumps(documents).encode(), **settings)
            assert len(rewrite.objects(outcome.files)) <= len(documents)
            for raw in (each for each in documents if isinstance(each, dict)):
                body = judging.review(m.gpu_pod())
                body["request"]["object"] = raw
                parsed = review.parse(json.dumps(body).encode())
                answer = decide.answer(decide.Route.BOTH, parsed, contexts.for_files(Settings.model_validate(settings)))
                assert json.loads(answer.body)["response"]["uid"] == "a-uid"
        holder[key] = kept


def test_a_boolean_is_no_quantity():
    assert judging.verdict(m.gpu_pod({m.GPU: True})) == [("pod-field-type", "error")]
