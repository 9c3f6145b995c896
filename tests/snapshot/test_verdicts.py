"""Trimming changes no verdict. A rule that reads a field which `snapshot/allowed.py` lacks fails here."""

import pytest
import yaml

from tests.support.snapshots import event, trimmer_for
from tools.harness import judging
from tools.harness import manifests as m
from webhook.engine import examples
from webhook.engine.objects import KubeObject
from webhook.engine.registry import RULES
from webhook.fields import mapping_at
from webhook.sources import documents

# These rules are about what no API server would store.
NEVER_STORED = {"configmap-shape", "file-encoding", "input-limit", "pod-field-type", "yaml-syntax"}


def said(objects, **settings):
    found = judging.findings(*objects, **settings) if objects else []
    return [(one.rule, one.severity, one.object, one.path, one.message, one.help) for one in found]


def trimmed(objects, **settings):
    """Trims the kinds that `check --cluster` reads. Other projects' workloads are judged only in files."""
    trimmer = trimmer_for(objects, **settings)
    return [trimmer.trim(raw) if (kind := KubeObject(raw).kind) and kind.in_api else raw for raw in objects]


def objects_in(data):
    return [value for _, part in documents.split(data.decode()) if (value := documents.parse(part).value)]


@pytest.mark.parametrize("rule", sorted(set(RULES) - NEVER_STORED))
def test_each_rules_examples_get_the_same_findings(rule):
    example = examples.of(rule)
    failing, passing = map(objects_in, example)
    assert rule in judging.OF_UPDATES or rule in [found for found, *_ in said(failing, **example.settings)]
    for objects in (failing, passing):
        assert said(trimmed(objects, **example.settings), **example.settings) == said(objects, **example.settings)


def could_be_stored(path):
    try:
        objects = m.parse(path.read_bytes())
    except (yaml.YAMLError, ValueError):
        return False
    if not all(isinstance(raw, dict) and (kind := KubeObject(raw).kind) and kind.in_api for raw in objects):
        return False
    maps = [raw for raw in objects if raw["kind"] == "ConfigMap"]
    has_texts = all(isinstance(text, str) for raw in maps for text in mapping_at(raw, "data").values())
    return has_texts and all(raw.keys() <= {"apiVersion", "kind", "metadata", "data"} for raw in maps)


@pytest.mark.slow
def test_the_cases_get_the_same_findings():
    cases = {path.name: objects_in(path.read_bytes()) for path, _ in judging.cases() if could_be_stored(path)}
    differing = [name for name, objects in cases.items() if said(trimmed(objects)) != said(objects)]
    assert len(cases) > 150 and differing == ["cronjob-args-not-strings.yaml"]  # its message quotes an argument


@pytest.mark.parametrize(
    ("pod", "container", "is_kept"),
    [
        ({"labels": {"app": "nvidia-driver-daemonset"}}, "app", True),
        ({"labels": {"app.kubernetes.io/managed-by": "gpu-operator"}}, "app", True),
        ({"name": "hami-device-plugin-x7k2p"}, "app", True),
        ({}, "hwadmit-gpu-ready", True),
        ({"labels": {"app": "nvidia-nim"}}, "app", False),
    ],
)
def test_only_the_logs_of_known_programs_stay(pod, container, is_kept):
    trimmer, line = trimmer_for([]), "hwadmit-starter: expected the cpuset 4, but after 30 s it is 0-7."
    name = trimmer.trim(m.pod(m.container(), **pod))["metadata"]["name"]
    log = trimmer.trim_log(f"{line}\nits own words", "", name, container)
    assert line in log and ("its own words" in log) == is_kept


def test_an_event_of_a_jobs_deleted_pod_is_trimmed_by_the_jobs_values():
    trimmer = trimmer_for([])
    trimmer.trim(m.workload("Job", m.pod(m.container(args=["key-123"]), name="train", namespace="ml")))
    pod = {"kind": "Pod", "metadata": {"namespace": "ml", "name": "train-0-x7k2p", "uid": "u"}}
    assert trimmer.trim(event(pod, "Failed", "cannot run key-123", "e"))["message"] == "cannot run (left out)"


def variables(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


PARALLELISM, MEMORY, CAPABILITIES = "gpu-parallelism", "gpu-shared-memory", "gpu-driver-capabilities"
COMPUTE = {"NVIDIA_DRIVER_CAPABILITIES": "compute"}


@pytest.mark.parametrize(
    ("container", "rules"),
    [
        ({"args": ["--key", "k", "--tp", "4"]}, [PARALLELISM, MEMORY]),
        ({"args": ["--tp", "4x"]}, [MEMORY]),
        ({"command": ["sh", "-c", "a --tp=2;b -pp '2' --key k"]}, [PARALLELISM, MEMORY]),
        ({"command": ["sh", "-c", "# torchrun --tp 8\nrun"]}, []),
        ({"args": ["--tp", "$(N)"], "env": variables(N="4")}, [PARALLELISM, MEMORY]),
        ({"env": variables(NUM_SHARD="$(N)", N="4", NCCL_SHM_DISABLE="1")}, [PARALLELISM]),
        ({"args": ["--tp=8", "--nnodes=4"]}, [MEMORY]),
        ({"command": ["accelerate"], "args": ["launch", "x"]}, [MEMORY]),
        ({"env": variables(MUJOCO_GL="egl", **COMPUTE)}, [CAPABILITIES]),
        ({"args": ["-i", "x", "-c:v", "h264_nvenc"], "env": variables(**COMPUTE)}, [CAPABILITIES]),
    ],
)
def test_what_is_read_of_a_command_line_stays(container, rules):
    pod = m.gpu_pod({m.GPU: 2}, container)
    assert {rule for rule, *_ in said([pod])} == set(rules)
    assert said(trimmed([pod])) == said([pod])


@pytest.mark.parametrize("settings", [{}, {"process_starter_path": "/opt/starter"}])
def test_a_wrapped_pod_is_still_seen_to_be_wrapped(settings):
    pod = m.pinned_pod(own={"args": ["x"]}, annotations=m.cpus(m.process(args=["--key", "k"])))
    [stored] = trimmed([judging.mutated(pod, **settings)], **settings)
    assert judging.mutated(stored, **settings) == stored
