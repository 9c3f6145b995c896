"""The chart is applied, and no replica has yet written the certificates or answered a call."""

import pytest

from tests.support.doctor import (
    READY,
    Case,
    waiting,
)
from tools.harness import install
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.processes import free_port

REPLICA = "webhook-replica-failing"
OUTAGE = ["ca-bundle", "certificate", "webhook-unreachable"]
EXPLAINED = [" > ".join([REPLICA, *OUTAGE])]


@pytest.fixture(scope="module", autouse=True)
def registered(api):
    install.register(api, free_port())


def replicas(stage, *statuses, namespace="hwadmit"):
    for number, status in enumerate(statuses):
        container, labels = m.container(securityContext=m.RESTRICTED), {"app.kubernetes.io/name": "hwadmit"}
        pod = m.pod(container, name=f"hwadmit-{number}", labels=labels)
        stage.create(f"/api/v1/namespaces/{namespace}/pods", pod | {"status": status})


CASES = {
    "starting": Case(lambda s: replicas(s, waiting(), {}), ["..."], "hwadmit is still starting"),
    "never started": Case(lambda s: replicas(s, waiting(), waiting()), EXPLAINED, "does not become ready", minutes=6),
    "no image": Case(
        lambda s: replicas(s, waiting("ErrImagePull"), waiting()), [*EXPLAINED, "..."], "cannot be pulled"
    ),
    "one is ready": Case(lambda s: replicas(s, READY, waiting()), OUTAGE),
    "no replica": Case(replicas, OUTAGE),
    "a tenant's look-alike": Case(lambda s: replicas(s, waiting(), namespace="default"), OUTAGE),
}


@pytest.mark.parametrize("name", CASES)
def test_it_names_the_fault_or_is_quiet(stage, name):
    CASES[name].check(stage)


def test_it_says_that_it_is_too_early(api, stage):
    replicas(stage, waiting(), waiting())
    result = hwadmit("doctor", kubeconfig=api.kubeconfig)
    assert result.returncode == 0
    assert result.stdout == (
        "not checked yet: Pod/hwadmit/hwadmit-0, Pod/hwadmit/hwadmit-1: hwadmit is still starting\n"
        "no faults so far; run it again in a few minutes\n"
    )


def test_a_damaged_certificate_is_a_fault_even_then(stage):
    stage.create("/api/v1/namespaces/hwadmit/secrets", m.thing("Secret", "hwadmit-tls", stringData={"tls.key": "x"}))
    Case(lambda s: replicas(s, waiting()), ["certificate", "..."], "damaged").check(stage)
