"""Kills `apply` at random points while pods come and go. APPLY_SEEDS gives other seeds, such as "2 3 4"."""

import os
import random
import time

import pytest

from tests.support.fleet import HALVES, LEASE, VARIED, labelled, layouts, policy, read_until, service

CHANGES = {
    "labels": (labelled("varied"), VARIED),
    "config": ([layouts(halves=VARIED, varied=VARIED)], VARIED),
    "driver": ([policy(version="580")], HALVES),
}
KILLS = 6
FLAGS = ("--accept=no-room",)  # a pod of `batch` may come when there is none


def come_and_go(fleet, chance):
    fleet.create(service("batch", 1))

    def meanwhile(_):
        if chance.random() < 0.1:
            fleet.api.patch(
                "/apis/apps/v1/namespaces/ml/deployments/batch", {"spec": {"replicas": chance.randrange(2)}}
            )

    fleet.gpus.meanwhile = meanwhile


@pytest.mark.parametrize("seed", os.environ.get("APPLY_SEEDS", "1").split())
@pytest.mark.parametrize("change", CHANGES)
def test_no_pod_loses_a_device_no_budget_is_broken_and_the_next_run_finishes(fleet, change, seed):
    (objects, devices), chance = CHANGES[change], random.Random(f"{change} {seed}")
    come_and_go(fleet, random.Random(seed))
    half_done = 0
    for _ in range(KILLS):
        with fleet.applying(objects, "--yes", *FLAGS) as process:
            read_until(process, ("safe;", "not safe;"))
            for _ in range(chance.randrange(1, 8)):  # each step prints a line as it begins
                process.stdout.readline()
            time.sleep(chance.choice((0, 0.01, 0.05, 0.5)))
        half_done += bool(fleet.marked())
        if fleet.api.http.get(LEASE).is_success:  # spares the next run most of its wait
            fleet.api.patch(LEASE, {"spec": {"leaseDurationSeconds": 1}})
        fleet.assert_unharmed()
    fleet.assert_done(fleet.apply(objects, *FLAGS), devices)
    assert half_done >= KILLS // 2
