"""An image's tag is held to the drivers and cards of the nodes that its pod can run on."""

import pytest

from tests.support.stack import V100, node
from tools.harness import judging
from tools.harness import manifests as m
from webhook.hardware.nvidia import cuda

OLD, NEW = ({"nvidia.com/cuda.driver-version.full": version} for version in ("550.144.03", "580.95.05"))
CUDA_13 = {"image": "nvidia/cuda:13.0.1-base-ubuntu24.04"}


def said(*objects):
    return [finding.message for finding in judging.findings(*objects) if finding.rule == "gpu-image-cuda"]


@pytest.mark.parametrize(
    ("image", "major"),
    [
        ("vllm/vllm-openai:v0.14.0-cu130", 13),
        ("pytorch/pytorch:2.9.0-cuda12.8-cudnn9-runtime", 12),
        ("ghcr.io/ggml-org/llama.cpp:server-cuda13-b7000", 13),
        ("nvcr.io/nvidia/pytorch:25.10-py3", None),
        ("registry.example.com/cuda13/app:1", None),
        ("registry.example.com/barracuda:13.0", None),
        ("app:cuda-20251201", None),
        ("app:cuda-1300", None),
    ],
)
def test_a_tag_may_name_a_release(image, major):
    assert cuda.named_by(image) == major


def test_only_a_later_major_release_warns():
    [message] = said(node(labels=OLD), m.gpu_pod(own=CUDA_13))
    assert message == "the image names CUDA 13, but the pod's nodes run only up to CUDA 12: `n1` has driver 550.144.03"
    assert said(node(labels=OLD), m.gpu_pod(own={"image": "nvidia/cuda:12.9.1"})) == []
    assert said(node(labels=NEW), m.gpu_pod(own=CUDA_13)) == said(node(), m.gpu_pod(own=CUDA_13)) == []


def test_a_release_after_those_that_we_know_is_judged_only_by_the_nodes_own_word():
    later = m.gpu_pod(own={"image": "nvidia/cuda:14.0.0"})
    assert said(node(labels=NEW), later) == []
    assert len(said(node(labels=NEW | {"nvidia.com/cuda.runtime-version.major": "13"}), later)) == 1


def test_cuda_13_has_dropped_the_cards_before_turing():
    [message] = said(node(labels=NEW | V100), m.gpu_pod(own=CUDA_13))
    assert "before Turing" in message


def test_only_the_nodes_that_the_pod_can_run_on_count():
    nodes = node(labels=OLD), node("n2", NEW)
    assert "some of the pod's nodes" in said(*nodes, m.gpu_pod(own=CUDA_13))[0]
    assert said(*nodes, m.gpu_pod(own=CUDA_13, nodeSelector=NEW)) == []
    assert said(*nodes, m.gpu_pod(own=CUDA_13, nodeSelector={"kubernetes.io/hostname": "n2"})) == []


def test_a_container_without_a_gpu_may_have_any_image():
    assert said(node(labels=OLD), m.pod(m.container({m.GPU: 1}), m.container(name="tools", **CUDA_13))) == []


def test_a_newer_card_has_no_such_limit():
    assert said(node(labels=NEW | {"nvidia.com/gpu.family": "blackwell"}), m.gpu_pod(own=CUDA_13)) == []


def test_a_pod_that_runs_is_left_alone():
    pod = m.gpu_pod(own=CUDA_13, nodeName="n1") | {"status": {"phase": "Running"}}
    pod["metadata"]["resourceVersion"] = "1"
    pod["status"]["conditions"] = [{"type": "PodScheduled", "status": "True"}]
    assert said(node(labels=OLD), pod) == []
