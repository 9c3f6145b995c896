"""For generated pods: every patch applies, a second pass is empty, the result validates, unknown fields survive."""

import copy
import json

import jsonpatch
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tools.harness import manifests as m
from tools.harness.manifests import EXCLUSIVE, GPU, SHARED
from webhook.engine import contexts, judge
from webhook.engine.attribution import Batch
from webhook.engine.objects import KubeObject
from webhook.engine.settings import Settings

WORDS = st.lists(st.text(st.sampled_from("a $()\"'\\\n~/é🙂"), max_size=5), max_size=2)
VOLUME_NAMES = ["podinfo", "hostbin", "hwadmit-starter", "hwadmit-gpu-marker", "data"]


def optional(required, **fields):
    """Absent, null and empty are three different things to a patch."""
    return st.fixed_dictionaries(required, optional={name: st.none() | value for name, value in fields.items()})


def containers(name, pools):
    amounts = {GPU: st.sampled_from([0, 1, "2"]), "cpu": st.sampled_from(["500m", 2]), "memory": st.just("1Gi")}
    amounts |= {EXCLUSIVE: st.sampled_from([1, "2000m"]), SHARED: st.sampled_from([100, "1k"])} if pools else {}
    variable = st.sampled_from(["A", "CPU_POOLS", "CONTAINER_NAME"]).map(lambda name: {"name": name, "value": "x"})
    return optional(
        {"name": st.just(name), "image": st.just("image"), "futureField": st.just({"a": [name]})},
        command=WORDS.map(lambda words: ["/app", *words]),
        args=WORDS,
        env=st.lists(variable, max_size=2),
        volumeMounts=st.just([]),
        resources=optional({}, limits=st.fixed_dictionaries({}, optional=amounts), requests=st.just({})),
    ) | st.fixed_dictionaries(
        {
            "name": st.just(name),
            "command": st.just(["/app"]),
            "resources": st.fixed_dictionaries({"limits": st.fixed_dictionaries(amounts)}),
        }
    )


@st.composite
def pods(draw):
    regular = [draw(containers(f"c{n}", pools=True)) for n in range(draw(st.integers(1, 3)))]
    volume = st.sampled_from(VOLUME_NAMES).map(lambda name: {"name": name, "secret": {"secretName": "own"}})
    spec = optional(
        {"containers": st.just(regular), "futureField": st.just(1)},
        initContainers=st.lists(containers("init", pools=False), max_size=1),
        volumes=st.lists(volume, max_size=3, unique_by=lambda each: each["name"]),
        tolerations=st.lists(st.just({"key": "other", "operator": "Exists"}), max_size=1),
        runtimeClassName=st.just("own"),
        securityContext=st.just({"runAsUser": 0}),
    )
    entries = []
    for container in regular:
        limits = (container.get("resources") or {}).get("limits") or {}
        processes = [m.process(args=draw(WORDS))] if EXCLUSIVE in limits else []
        if SHARED in limits:
            processes.append(m.process(pool="shared-pool", cpus=100 if limits[SHARED] == 100 else 1000))
        if processes and draw(st.booleans()):
            entries.append({"container": container["name"], "processes": processes})
    annotations = {"nokia.k8s.io/cpus": json.dumps(entries)} if entries else None
    return m.thing("Pod", "generated", annotations=annotations, spec=draw(spec))


CONTEXTS = st.builds(
    lambda starter, marker: contexts.for_files(
        Settings(process_starter_path=starter, gpu={"readiness": {"marker": marker}})
    ),
    st.sampled_from([None, "/opt/bin/process-starter"]),
    st.sampled_from(["auto", "always"]),
)


@pytest.mark.slow
@settings(max_examples=400)
@given(pods(), CONTEXTS)
def test_mutation_applies_settles_validates_and_keeps_what_it_does_not_know(pod, context):
    untouched = copy.deepcopy(pod)
    first = judge.mutate_new(KubeObject(pod), context)
    assert pod == untouched
    result = jsonpatch.apply_patch(pod, json.loads(json.dumps(first.patch)))

    assert judge.mutate_new(KubeObject(result), context).patch == []

    before, after = (judge.judge(KubeObject(each), context, Batch()).findings for each in (pod, result))
    assert not [each for each in after if each.severity == "error"]
    assert sorted(each.message for each in before) == sorted(each.message for each in [*first.findings, *after])

    spec = result["spec"]
    assert spec["futureField"] == 1
    by_name = {each["name"]: each for each in spec["containers"] + (spec.get("initContainers") or [])}
    for container in pod["spec"]["containers"] + (pod["spec"].get("initContainers") or []):
        assert by_name[container["name"]].get("futureField") == container.get("futureField")
    volumes = spec.get("volumes") or []
    own = pod["spec"].get("volumes") or []
    assert volumes[: len(own)] == own
    assert len({each["name"] for each in volumes}) == len(volumes)
    mounted = {mount["name"] for each in by_name.values() for mount in each.get("volumeMounts") or []}
    assert mounted == {each["name"] for each in volumes[len(own) :]}
