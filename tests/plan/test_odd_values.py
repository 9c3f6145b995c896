"""Any field of the present or the given objects may hold any value. That gets a plan or a message."""

import copy
import json
import random

import pytest

from tests.support.odd_values import ODD, places
from tests.support.plans import BIG, ON_SIGNAL, budget, holder, job_with_pod, plan, relabelled
from tests.support.sites import TAINT, deployment, requiring, sharing, site
from tools.harness import manifests as m
from webhook.errors import UserError
from webhook.plan import script, telling


def other_node():
    return m.node("n2", {BIG: "4"}, mig_config="all-disabled")


@pytest.mark.slow
def test_an_odd_value_anywhere_gets_a_plan():
    workload = deployment(tolerations=[TAINT], nodeSelector={"a": "b"}, **requiring("rack", "Gt", "1"))
    present = [*site(pods=[holder("a", BIG)]), workload]
    present += [budget(1, maxUnavailable=1), *job_with_pod(podFailurePolicy={"rules": [ON_SIGNAL]}), other_node()]
    present[3] |= {"spec": {"taints": [TAINT]}}
    present[3]["metadata"]["labels"] |= {"a": "b", "rack": "2"}
    given = [
        m.mig_config_map(m.MIG.replace("split", "next")),
        sharing(plain=m.SHARING),
        relabelled(mig_config="all-disabled"),
    ]
    both, chance = json.loads(json.dumps([present, given])), random.Random(1)
    assert plan(both[0], *both[1]).stranded
    for container, key in (place for objects in both for raw in objects for place in list(places(raw))):
        kept = container[key]
        for odd in chance.sample(ODD, 8):
            container[key] = copy.deepcopy(odd)
            try:  # with no finding to hold the steps back
                result = plan(both[0], *both[1], mode="off")
            except UserError:
                continue
            assert json.dumps(result.as_json(lines := script.lines(result.steps, [])))
            assert telling.text(result, "", lines) and telling.markdown(result, "", lines)
        container[key] = kept
