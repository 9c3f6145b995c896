"""What the number of Nodes costs the server, in its own process and with no network."""

import json
import pickle
import statistics
import time
from collections import defaultdict
from functools import partial

from tools.bench.memory import realistic_node
from tools.harness import judging
from tools.harness import manifests as m
from webhook.admission import decide
from webhook.admission import review as reviews
from webhook.api.builtin import NODE
from webhook.engine import contexts
from webhook.engine.settings import Settings
from webhook.model.nodes import NodeInfo
from webhook.server.context_updates import between

SIZES = 500, 5000
DEPLOYMENTS = {
    "that fits": m.gpu_pod({m.GPU: 8}),
    "that selects one host": m.gpu_pod(nodeSelector={"kubernetes.io/hostname": "node-7"}),
    "that no node takes": m.gpu_pod({m.GPU: 8}, nodeSelector={"pool": "serve"}),
}


class Replica:
    def __init__(self, size):
        self.snapshots = contexts.Snapshots(Settings())
        self.snapshots.current = judging.cluster_of([m.policy(), *map(realistic_node, range(size))])
        self.workers_copy = pickle.loads(pickle.dumps(between(None, self.snapshots.current))).applied_to(None)

    def node_comes_and_goes(self, raw):
        key = "", raw["metadata"]["name"]
        self._event({key: NodeInfo.of(raw)}, [])
        self._event({}, [key])

    def _event(self, put, removed):
        before = self.snapshots.current
        self.snapshots.update(NODE, lambda table: table.changed(put, removed))
        update = pickle.loads(pickle.dumps(between(before, self.snapshots.current)))
        self.workers_copy = update.applied_to(self.workers_copy)

    def review(self, body):
        return decide.answer(decide.Route.VALIDATE, reviews.parse(body), self.snapshots.current).body


def many_against_few(_folder):
    replicas, times = {size: Replica(size) for size in SIZES}, defaultdict(lambda: defaultdict(list))
    bodies = {
        name: json.dumps(judging.review(m.workload("Deployment", pod))).encode() for name, pod in DEPLOYMENTS.items()
    }
    for replica in replicas.values():
        warned = [b"pod-unschedulable" in replica.review(body) for body in bodies.values()]
        assert warned == [False, False, True], warned
    for number in range(300):
        for size, replica in replicas.items():
            # So each review is the first after an event.
            works = {
                "A Node that comes and goes": partial(replica.node_comes_and_goes, realistic_node(10_000 + number))
            }
            works |= {
                f"The review of a Deployment {name}": partial(replica.review, body) for name, body in bodies.items()
            }
            for measure, work in works.items():
                began = time.perf_counter()
                work()
                times[measure][size].append(1000 * (time.perf_counter() - began))
    for measure, by_size in times.items():
        few, many = (statistics.median(by_size[size]) for size in SIZES)
        yield f"{measure}, with 5,000 Nodes against 500", f"{many / few:.2f} ({many:.2f} ms)"
