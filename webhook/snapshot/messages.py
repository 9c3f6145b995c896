"""Goes over what Kubernetes and its controllers have said, which may repeat a value that was left out."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import urlsplit

from webhook.cluster.recorded import LEFT_OUT
from webhook.fields import Json, text_at
from webhook.snapshot.rules import Cut

_Span = tuple[int, int]

# The events whose messages are read. A controller that we do not know may write anything.
_STORAGE_EVENTS = {"FailedMount", "FailedAttachVolume", "FailedMapVolume", "ProvisioningFailed", "FailedBinding"}
_EVENTS = _STORAGE_EVENTS | {
    *("Scheduled", "FailedScheduling", "Preempted", "FailedCreate", "SuccessfulCreate", "FailedPlacement"),
    *("FailedCreatePodSandBox", "NetworkNotReady", "Pulling", "Pulled", "Failed", "BackOff", "InspectFailed"),
    *(
        "ErrImageNeverPull",
        "Evicted",
        "Killing",
        "UnexpectedAdmissionError",
        "TopologyAffinityError",
        "SMTAlignmentError",
    ),
    *("FailedPrepareDynamicResources", "FailedResourceClaimCreation", "WaitForFirstConsumer", "ExternalProvisioning"),
    *("TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp", "Nominated", "Unschedulable", "PodUnschedulable"),
    *("Suspended", "Pending", "BackoffLimitExceeded", "DeadlineExceeded", "NodeNotReady", "Rebooted"),
}
_PROBE = re.compile(r"(?:Startup|Readiness|Liveness) probe (?:failed|errored|warning):?")
# Each is followed by what may come from a Secret or a webhook, and so is not among the values that we have seen.
_UNSEEN = re.compile(
    r"""(?x)
    (\b[a-z][a-z0-9+]{1,12}://)[^\s"']+
    | ((?:\.(?:env|args|command|exec|httpGet)\b|annotations)\S*:\ (?:Invalid|Unsupported|Duplicate)\ value:\ ).+
    | ((?i:environment\ variable)[^=\n]*=).+
    | (Mounting\ arguments:\ ).+"""
)
_IP_ADDRESS = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}|\[[0-9a-f:]+\](?=:)"
_WORD = re.compile(r"[^\s\"'`=,;:@&|?()\[\]{}<>\\]+")
_ASSIGNMENT = re.compile(r"""\b(\w+)=([^\s"']+)""")  # the value of a variable may have come from a Secret
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{0,10}\.?|[0-9]{1,3}|.{1,3}")  # which any message may have by chance


def is_about_storage(event: Json) -> bool:
    return text_at(event, "reason") in _STORAGE_EVENTS


def _unseen(message: str) -> Iterator[_Span]:
    return ((match.end(match.lastindex or 0), match.end()) for match in _UNSEEN.finditer(message))


def _without(spans: list[_Span], message: str) -> str:
    """Replaces the spans, which are all found first, as one replacement could hide the sign of another."""
    parts: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start > position or not parts:
            parts += [message[position:start], LEFT_OUT]
        position = max(position, end)
    return "".join([*parts, message[position:]])


def without_addresses(message: str, server: str) -> str:
    """Trims what the API server or our client said of a failed call."""
    host = re.escape(urlsplit(server).hostname or server)
    addresses = re.finditer(rf"(?<![\w.-])(?:{host}|{_IP_ADDRESS})(?::[0-9]+)?(?![\w-]|\.\w)", message)
    return _without([*(match.span() for match in addresses), *_unseen(message)], message)


class Echoes:
    """Finds in a message the values that were left out of an object."""

    def __init__(self, cut: Cut, trimmed: Json) -> None:
        self._cut, self._trimmed = cut, trimmed

    @cached_property
    def _shown(self) -> str:
        """Gives what the snapshot shows of the object anyway, such as its names and images."""
        return json.dumps([self._trimmed.get("metadata"), self._trimmed.get("spec")])

    def _is_shown(self, text: str) -> bool:
        return text in self._shown and bool(re.search(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", self._shown))

    @cached_property
    def _words(self) -> set[str]:
        return {word for text in self._cut.texts for word in _WORD.findall(text)}

    def removed_from(self, message: str) -> str:
        assigned = (match.span(2) for match in _ASSIGNMENT.finditer(message) if match[1] in self._cut.variables)
        return _without([*self._whole_values(message), *self._parts(message), *assigned, *_unseen(message)], message)

    def _whole_values(self, message: str) -> Iterator[_Span]:
        for text in self._cut.texts:
            if 0 < len(text) <= len(message) and not _PLAIN_WORD.fullmatch(text):
                for spelling in (text, json.dumps(text, ensure_ascii=False)[1:-1]):  # Go quotes nearly as JSON does
                    if spelling in message and not self._is_shown(text):
                        yield from (match.span() for match in re.finditer(re.escape(spelling), message))

    def _parts(self, message: str) -> Iterator[_Span]:
        for match in _WORD.finditer(message):
            word = match[0] if match[0] in self._words else match[0].rstrip(".")
            start, end = match.start(), match.start() + len(word)
            is_set_off = message[start - 1 : start] in tuple("\"'`=[") or message[end : end + 1] in tuple("\"'`]")
            if word in self._words and (is_set_off or not _PLAIN_WORD.fullmatch(word)) and not self._is_shown(word):
                yield start, end


def of_event(event: Json, about: Echoes | None) -> str:
    """Trims an event's message. `about` is None if its object is gone, and then no value is known to look for."""
    message, reason = text_at(event, "message"), text_at(event, "reason")
    if probe := _PROBE.match(message):  # the rest is the program's answer
        return f"{probe[0]} {LEFT_OUT}"
    if not about or not (reason in _EVENTS or reason.startswith("OutOf")):
        return message and LEFT_OUT
    return about.removed_from(message)
