"""Names the sorts of objection to a plan. The command line reads this, so it imports nothing of ours."""

from enum import StrEnum


class Sort(StrEnum):
    """Names what `--accept` takes."""

    BUDGET = "budget"
    NO_ROOM = "no-room"
    NO_CONTROLLER = "no-controller"
    JOB = "job"
    EMPTY_DIR = "empty-dir"
    COMES_BACK = "comes-back"
    KUBELET = "kubelet"
    STACK = "stack"
    STRANDED = "stranded"
    UNMODELLED = "unmodelled"
