"""The harness, where a fault in it would let other tests pass for the wrong reason."""

import gc
import os
import sys

import pytest

from tools.harness import install
from tools.harness import manifests as m
from tools.harness.command import hwadmit

HALF = m.text(m.gpu_pod({m.GPU: 0.5}, annotations={"note": "größer"}))


@pytest.mark.process
@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (["check", "."], {}),
        (["mutate", "-"], {"text": HALF}),
        (["check", "-"], {}),
        (["check", "--fromat"], {}),
        (["check", "."], {"HWADMIT_NOTHING": "1"}),
        (["mig", "-h"], {}),
    ],
)
def test_a_command_does_here_what_it_does_as_a_process(tmp_path, arguments, options):
    (tmp_path / "pöd.yaml").write_text(HALF)
    here, apart = (hwadmit(*arguments, cwd=tmp_path, own_process=own, **options) for own in (False, True))
    assert vars(here) == vars(apart) and here.stdout + here.stderr


def test_a_command_leaves_this_process_as_it_was(tmp_path):
    def state():
        return os.getcwd(), dict(os.environ), sys.argv, sys.stdout, os.fstat(1).st_ino, gc.isenabled()

    before = state()
    assert hwadmit("check", "-", text=HALF, cwd=tmp_path, A_VARIABLE="1").returncode == 1
    assert state() == before


def test_the_shared_api_server_is_lent_again_with_nothing_left(api, tmp_path):
    def contents():
        kinds = "namespaces,serviceaccounts,secrets,pods,clusterroles,crds," + install.WEBHOOK_KINDS
        return {(raw["metadata"]["uid"], str(raw["metadata"].get("labels"))) for raw in api.get("-A", kinds)["items"]}

    before = contents()
    api.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
    api.apply([m.policy() | {"metadata": {"name": "held", "finalizers": ["example.com/never"]}}])
    api.kubectl("label", "namespace", "default", "team=a")
    with install.installed(api, tmp_path, {"webhook": {"failurePolicy": "Fail"}}):
        api.apply([m.gpu_pod()])

    api.lend()
    assert contents() == before
    api.namespace("default")
    assert install.dry_run(api, m.gpu_pod()).is_success  # the webhook that failed closed is gone
    api.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
    assert api.get("clusterpolicies")["items"] == []
