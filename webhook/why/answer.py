"""Holds what `why` found."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from webhook.api.diagnosis import Diagnosis
from webhook.model.fitting import Fit


class Stage(StrEnum):
    """Names where a pod is stuck, in the order that it passes them."""

    CREATION = "creation"
    QUEUE = "queue"
    SCHEDULING = "scheduling"
    NODE = "node"
    START = "start"
    CRASH = "crash"
    OK = "ok"

    @property
    def order(self) -> int:
        return list(Stage).index(self)


class Cause(NamedTuple):
    id: str
    message: str  # it stands alone, so it names the objects and values concerned
    next: str

    @classmethod
    def of(cls, fault: Diagnosis) -> "Cause":
        if fault.is_passing:
            return cls(
                fault.check, f"{fault.object} may only be starting: {fault.cause}", f"wait; if it lasts, {fault.next}"
            )
        return cls(fault.check, f"{fault.object}: {fault.cause}", fault.next)


class Stuck(NamedTuple):
    """Describes how far one pod, or one controller, got."""

    stage: Stage
    causes: Sequence[Cause] = ()
    fits: Sequence[Fit] = ()  # every node, the nearest first

    @classmethod
    def at(cls, stage: Stage, causes: Iterable[Cause], fits: Sequence[Fit] = ()) -> "Stuck":
        return cls(stage, list(dict.fromkeys(causes)), fits)


class Answer(NamedTuple):
    object: str
    stuck: Stuck
    pods: str  # how they are doing, such as "1 of 2 pods runs"
    unread: dict[str, str]
