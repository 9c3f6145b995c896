import os
import random
from collections import Counter

import pytest

from tests.support.scheduler import feasible_nodes
from tests.support.why import ask, expect, ids, node, pending, why
from tools.harness import manifests as m
from tools.harness.install import collection
from webhook.hardware.dra.occupancy import Occupancy
from webhook.model.nodes import NodeInfo

GROUP, DRIVER = "resource.k8s.io/v1", "gpu.nvidia.com"
CLASS = m.thing(
    "DeviceClass", DRIVER, GROUP, spec={"selectors": [{"cel": {"expression": f"device.driver == '{DRIVER}'"}}]}
)
WITH_UUID = {"attributes": {"uuid": {"string": "GPU-1"}}}
UNKNOWABLE = f"device.attributes['{DRIVER}'].uuid == 'GPU-1'"  # the model keeps no device's identity
POD = pending({"cpu": 1}, resourceClaims=[{"name": "gpu", "resourceClaimName": "mine"}])


def host(name, product, count=1, generation=1, **more):
    devices = [{"name": f"gpu-{n}", "attributes": {"productName": {"string": product}}} | more for n in range(count)]
    spec = {"driver": DRIVER, "nodeName": name, "pool": {"name": name, "generation": generation}, "devices": devices}
    return [node(name, gpus=0), m.thing("ResourceSlice", f"{name}-{generation}", GROUP, spec=spec)]


def option(product=None, **fields):
    expression = f"device.attributes['{DRIVER}'].productName == '{product}'"
    return {"deviceClassName": DRIVER, "selectors": [{"cel": {"expression": expression}}] * bool(product)} | fields


def claim(*requests, name="mine", **devices):
    named = [
        {"name": f"r{n}"} | (one if "firstAvailable" in one else {"exactly": one}) for n, one in enumerate(requests)
    ]
    return m.thing("ResourceClaim", name, GROUP, "ml", spec={"devices": {"requests": named} | devices})


def holding(on, name="theirs", **result):
    results = [{"driver": DRIVER, "pool": on, "device": "gpu-0"} | result]
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [on]}]}
    allocation = {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [term]}}
    return claim(option(), name=name) | {"status": {"allocation": allocation, "reservedFor": [{"name": "notebook"}]}}


def fits(*objects):
    return {one["name"]: one["fits"] for one in ask([CLASS, POD, *objects])["nodes"]}


def test_the_holder_of_the_only_device_that_the_selector_takes_is_named():
    answer = ask([CLASS, POD, *host("a", "A100"), *host("b", "L4"), claim(option("A100")), holding("a")])
    expect(
        answer, "scheduling", "devices-held", "`a` has 0 of its 1 free", "`ml/notebook` (1, by the claim `ml/theirs`)"
    )
    assert ids(answer) == ["devices-held"]


def test_a_selector_that_takes_no_device_is_told_with_what_the_devices_have():
    answer = ask([CLASS, POD, *host("a", "NVIDIA L4"), claim(option("L4"))])
    expect(answer, "scheduling", "pod-claim-unsatisfiable", "NVIDIA L4")


def test_free_devices_on_two_nodes_are_scattered():
    hosts = *host("a", "L4", 2), *host("b", "L4", 2)
    answer = ask([CLASS, POD, *hosts, claim(option(count=2)), holding("a"), holding("b", "others")])
    expect(answer, "scheduling", "devices-scattered")


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([claim(option(count=2))], True),
        ([claim(option(count=3))], False),
        ([claim(option()), holding("a")], True),
        ([claim(option(allocationMode="All")), holding("a")], False),
        ([claim(option(count=2, adminAccess=True)), holding("a")], True),
        ([claim(option(count=2)), holding("a", adminAccess=True)], True),
        ([claim(option(), option()), holding("a")], False),
        ([claim({"firstAvailable": [option("H100", name="x"), option("L4", name="y")]})], True),
        ([claim(option(count=2), constraints=[{"matchAttribute": f"{DRIVER}/productName"}])], None),
        ([claim(option(count=2)), host("a", "L4", generation=2)[1]], False),
        ([claim(option()), host("a", "L4", generation=2, consumesCounters=[{"counterSet": "s"}])[1]], None),
        ([claim(option(count=3)), host("a", "L4", generation=2, allowMultipleAllocations=True)[1]], None),
        ([claim(option(), option()), host("a", "L4", generation=2, allowMultipleAllocations=True)[1]], None),
        ([claim(option(capacity={"requests": {"memory": "1Gi"}}))], None),
        (
            [
                claim(option(selectors=[{"cel": {"expression": UNKNOWABLE}}])),
                host("a", "L4", generation=2, **WITH_UUID)[1],
            ],
            None,
        ),
        (
            [
                claim(option(allocationMode="All", selectors=[{"cel": {"expression": UNKNOWABLE}}])),
                host("a", "L4", 2, generation=2, **WITH_UUID)[1],
                holding("a"),
            ],
            None,
        ),
        ([holding("a", "mine")], True),
        ([holding("elsewhere", "mine")], False),
    ],
)
def test_a_node_with_two_devices(objects, verdict):
    assert fits(*host("a", "L4", 2), *objects) == {"a": verdict}


def test_without_slices_nothing_is_known():
    assert fits(node("a", gpus=0), claim(option())) == {"a": None}


def some_option(chance):
    amount = chance.choice([{}, {}, {"count": 2}, {"count": 3}, {"allocationMode": "All"}])
    return option(chance.choice([None, "A100", "L4"]), **amount)


def some_request(chance):
    if chance.random() < 0.25:
        return {"firstAvailable": [some_option(chance) | {"name": name} for name in "xy"]}
    return some_option(chance)


def test_no_verdict_is_the_opposite_of_the_real_schedulers(api):
    chance, names = random.Random(int(os.environ.get("FIT_SEED", "1"))), [f"n{n}" for n in range(6)]
    api.namespace("ml")
    api.create(collection(CLASS), CLASS)
    for name in names:
        machine, published = host(name, "L4", chance.randint(1, 4))
        published["spec"]["pool"]["resourceSliceCount"] = 1
        for device in published["spec"]["devices"]:
            device["attributes"] = {"productName": {"string": chance.choice(["A100", "L4"])}}
        api.create("/api/v1/nodes", machine)
        api.patch(f"/api/v1/nodes/{name}", {"spec": {"taints": None}})
        api.create(collection(published), published)
        if chance.random() < 0.6:
            taken = holding(name, f"held-{name}", request="r0")
            api.create(collection(taken), taken | {"status": {"allocation": taken["status"]["allocation"]}})
    for number in range(40):
        own = claim(*(some_request(chance) for _ in range(chance.choice([1, 1, 2]))), name=f"p{number}")
        pod = m.pod(
            m.container(),
            name=f"p{number}",
            namespace="ml",
            resourceClaims=[{"name": "gpu", "resourceClaimName": f"p{number}"}],
        )
        for raw in (own, pod):
            api.create(collection(raw), raw)

    pairs = Counter()
    for pod, feasible in feasible_nodes(api).items():
        pairs.update((one["fits"], one["name"] in feasible) for one in why(pod, kubeconfig=api.kubeconfig)["nodes"])
    print(pairs)
    assert not (pairs[True, False] or pairs[False, True])
    assert min(pairs[True, True], pairs[False, False]) > pairs[None, True] + pairs[None, False]


def test_a_node_without_such_devices_is_left_out_of_the_causes():
    cordoned = host("a", "A100")[0] | {"spec": {"unschedulable": True}}
    assert ids(ask([CLASS, POD, cordoned, host("a", "A100")[1], *host("b", "L4"), claim(option("A100"))])) == [
        "node-cordoned"
    ]


@pytest.mark.parametrize("knows_all", [True, False])
def test_a_device_is_surely_free_only_if_all_claims_are_known(knows_all):
    machine, published = host("a", "L4")
    reasons = Occupancy([published], [CLASS], [], knows_all).reasons(claim(option()), (), NodeInfo.of(machine))
    assert [reason.is_certain for reason in reasons] == ([] if knows_all else [False])
