"""Changes that go through, under running pods."""

import json
import os
import pty
from contextlib import suppress

import pytest

from tests.support import plans
from tests.support.fleet import HALVES, NODES, VARIED, labelled, layouts
from tests.support.plans import BIG
from tools.harness import manifests as m
from tools.harness.processes import eventually


def by_apply(fleet, objects, meanwhile=lambda: None):
    meanwhile()
    return fleet.apply(objects)


def by_the_printed_steps(fleet, objects, meanwhile=lambda: None):
    fleet.save(objects)
    steps = json.loads(fleet.hwadmit("plan", "--cluster", "--format=json", "new.yaml").stdout)["steps"]
    meanwhile()
    return plans.follow(steps, fleet.api.kubeconfig, fleet.folder)


@pytest.mark.parametrize("change", [by_apply, by_the_printed_steps])
def test_all_nodes_change_with_no_harm_and_a_pod_with_no_controller_stops_the_next_change(fleet, change):
    web = fleet.running("web")
    result = change(fleet, labelled("varied"))
    fleet.assert_done(result, VARIED)
    assert fleet.running("web") == web and fleet.gpus.most_cordoned == 1
    assert result.stderr.count("evicted ml/chat") == 2 and "\x1b" not in result.stdout + result.stderr

    idle = next(name for name in NODES if name not in fleet.running("chat").values())

    def a_notebook_comes():
        fleet.create(m.gpu_pod({BIG: 1}, name="notebook", namespace="ml", labels={"app": "notebook"}, nodeName=idle))
        eventually(lambda: fleet.running("notebook"))

    result = change(fleet, labelled("halves"), a_notebook_comes)
    assert result.returncode == 1 and "--accept no-controller" in result.stderr
    assert (fleet.with_layout("varied"), fleet.marked()) == (NODES, []) and fleet.running("notebook")


def test_a_node_that_was_cordoned_stays_so_and_other_labels_are_kept(fleet):
    fleet.change("n3", unschedulable=True)
    fleet.api.apply([m.node("n2", product=None, labels={"team": "ml"})])
    result = fleet.apply(labelled("varied", ["n2", "n3", "n4"]), "--parallel=3")
    assert result.returncode == 0 and fleet.gpus.most_cordoned == 3
    assert (fleet.offering(VARIED), fleet.cordoned(), fleet.marked()) == (NODES[1:], ["n3"], [])
    assert fleet.nodes()[1]["metadata"]["labels"]["team"] == "ml"


def test_an_edit_of_the_config_map_reaches_one_node_at_a_time_and_is_then_no_change(fleet):
    edited = [layouts(halves=VARIED, varied=HALVES)]
    fleet.assert_done(fleet.apply(edited), VARIED)
    assert fleet.gpus.most_cordoned == 1
    again = fleet.apply(edited)
    assert (again.stdout, again.stderr) == ("safe; no node changes\n", "nothing to do\n")


@pytest.mark.parametrize(("answer", "status", "changed"), [(b"n\n", 1, []), (b"y\n", 0, ["n2"])])
def test_on_a_terminal_it_asks_and_shows_what_it_waits_for(fleet, answer, status, changed):
    ours, theirs = pty.openpty()
    with fleet.applying(labelled("varied", ["n2"]), stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        os.write(ours, answer)
        shown = b""
        with suppress(OSError):  # which is how a terminal ends
            while chunk := os.read(ours, 4096):
                shown += chunk
        os.close(ours)
        assert (process.wait(), fleet.offering(VARIED)) == (status, changed)
    assert b"Carry this out on https://127.0.0.1" in shown and (b"waiting for mig-manager on n2" in shown) is bool(
        changed
    )


def test_with_no_terminal_it_needs_yes(fleet):
    fleet.save(labelled("varied"))
    result = fleet.hwadmit("apply", "new.yaml")
    assert result.returncode == 2 and "pass --yes" in result.stderr and not fleet.with_layout("varied")
