"""Trimming changes no answer of `why`. A cause that reads a field or an event which a snapshot lacks fails here."""

import pytest

from tests.support.snapshots import trimmer_for
from tests.support.why import SAMPLES, SCENARIOS, ask, ids

# These quote what a program wrote, of which a snapshot keeps only the known errors.
QUOTING = {"vllm", "sts-stuck", "decoy-log"}
IN_TURN = ["Pod", "ReplicaSet", "Job"]  # the trimmer needs an object before its owner, and events last


@pytest.mark.parametrize("case", [*SAMPLES, *SCENARIOS], ids=lambda case: case["name"])
def test_an_answer_is_the_same_after_trimming(case):
    def turn(raw):
        return raw["kind"] == "Event", IN_TURN.index(raw["kind"]) if raw["kind"] in IN_TURN else len(IN_TURN)

    trimmer = trimmer_for(case["objects"])
    trimmed = [trimmer.trim(raw) for raw in sorted(case["objects"], key=turn)]
    whole, offline = (ask(objects, case["object"]) for objects in (case["objects"], trimmed))
    if case["name"] in QUOTING:
        assert (offline["stage"], ids(offline)[0]) == (whole["stage"], ids(whole)[0]) and offline["unread"]
    else:
        assert (offline["stage"], offline["causes"], offline.get("nodes")) == (
            whole["stage"],
            whole["causes"],
            whole.get("nodes"),
        )
