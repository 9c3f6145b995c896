"""Goes over what Kubernetes and its controllers have said, which may repeat a value that was left out."""

import json
import re
from collections.abc import Container, Iterator
from functools import cached_property
from urllib.parse import urlsplit

from webhook.cluster.recorded import LEFT_OUT
from webhook.fields import Json, text_at
from webhook.snapshot.rules import Cut
from webhook.why.errors import recognised_in

_Span = tuple[int, int]

# The events whose messages are read. A controller that we do not know may write anything.
_STORAGE_EVENTS = {"FailedMount", "FailedAttachVolume", "FailedMapVolume", "ProvisioningFailed", "FailedBinding"}
_EVENTS = re.compile(
    r"""(?x) Scheduled | FailedScheduling | Preempted | (?:Pod)?Unschedulable | Nominated | \w+ScaleUp
    | (?:Failed|Successful)Create | FailedPlacement | Suspended | Pending | (?:BackoffLimit|Deadline)Exceeded
    | UnexpectedAdmissionError | (?:TopologyAffinity|SMTAlignment)Error | OutOf.+ | Evicted | NodeNotReady | Rebooted
    | FailedCreatePodSandBox | NetworkNotReady | Pulling | Pulled | InspectFailed | ErrImageNeverPull
    | Failed | BackOff | Killing | FailedPrepareDynamicResources | FailedResourceClaimCreation
    | WaitForFirstConsumer | ExternalProvisioning | GPUDriverUpgrade | JobCreationFailed"""
)
_PROBE = re.compile(r"(?:Startup|Readiness|Liveness) probe (?:failed|errored|warning):?")
# Each is followed by what may come from a Secret or a webhook, and so is not among the values that we have seen.
_UNSEEN = re.compile(
    r"""(?x)
    (\b[a-z][a-z0-9+]{1,12}://)[^\s"']+
    | ((?:\.(?:env|args|command|exec|httpGet)\b|annotations)\S*:\ (?:Invalid|Unsupported|Duplicate)\ value:\ ).+
    | ((?i:environment\ variable)[^=\n]*=).+
    | (Mounting\ arguments:\ ).+"""
)
_QUOTA = re.compile(
    r"exceeded quota: [-.\w]+(?:,? (?:requested|used|limited): (?:[-./\w]+=[0-9.]+[A-Za-z]{0,2},?)+){3}"
)
_IP_ADDRESS = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}|\[[0-9a-f:]+\](?=:)"
_WORD = re.compile(r"[^\s\"'`=,;:@&|?()\[\]{}<>\\]+")
_ASSIGNMENT = re.compile(r"""\b(\w+)=([^\s"']+)""")  # the value of a variable may have come from a Secret
_LONG_VALUE = 8  # characters, as in the shortest password; a shorter plain word is left out only where it is quoted
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{0,10}\.?|[0-9]{1,3}|.{1,3}")  # which any message may have by chance


def is_about_storage(event: Json) -> bool:
    return text_at(event, "reason") in _STORAGE_EVENTS


def words_in(cut: Cut) -> set[str]:
    return {word for text in cut.texts for word in _WORD.findall(text)}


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

    def __init__(self, cut: Cut, trimmed: Json, words_of_others: Container[str] = ()) -> None:
        self._cut, self._trimmed, self._words_of_others = cut, trimmed, words_of_others

    @cached_property
    def _shown(self) -> str:
        """Gives what the snapshot shows of the object anyway, such as its names and images."""
        return json.dumps([self._trimmed.get("metadata"), self._trimmed.get("spec")])

    def _is_shown(self, text: str) -> bool:
        return text in self._shown and bool(re.search(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", self._shown))

    @cached_property
    def _words(self) -> set[str]:
        return words_in(self._cut)

    def _is_left_out(self, word: str) -> bool:
        return word in self._words or word in self._words_of_others

    def removed_from(self, message: str) -> str:
        assigned = (match.span(2) for match in _ASSIGNMENT.finditer(message) if match[1] in self._cut.variables)
        spans = [*self._whole_values(message), *self._parts(message), *assigned, *_unseen(message)]
        # A known error may have a version in it that a variable has too. A starter's line may name a program.
        if spans and (phrase := recognised_in(message)) and not phrase.startswith("hwadmit-"):
            start = message.find(phrase)
            spans = [span for span in spans if span[0] < start or span[1] > start + len(phrase)]
        if spans and (quota := _QUOTA.search(message)):  # a variable may be a small number too
            spans = [span for span in spans if span[0] < quota.start() or span[1] > quota.end()]
        return _without(spans, message)

    def _whole_values(self, message: str) -> Iterator[_Span]:
        for text in self._cut.texts:
            if 0 < len(text) <= len(message) and (len(text) >= _LONG_VALUE or not _PLAIN_WORD.fullmatch(text)):
                for spelling in (text, json.dumps(text, ensure_ascii=False)[1:-1]):  # Go quotes nearly as JSON does
                    if spelling in message and not self._is_shown(text):
                        yield from (match.span() for match in re.finditer(re.escape(spelling), message))

    def _parts(self, message: str) -> Iterator[_Span]:
        for match in _WORD.finditer(message):
            word = match[0] if self._is_left_out(match[0]) else match[0].rstrip(".")
            start, end = match.start(), match.start() + len(word)
            is_set_off = message[start - 1 : start] in tuple("\"'`=[") or message[end : end + 1] in tuple("\"'`]")
            if self._is_left_out(word) and (is_set_off or not _PLAIN_WORD.fullmatch(word)) and not self._is_shown(word):
                yield start, end


def of_event(event: Json, about: Echoes | None) -> str:
    """Trims an event's message. `about` is None if its object is gone, and then no value is known to look for."""
    message, reason = text_at(event, "message"), text_at(event, "reason")
    if probe := _PROBE.match(message):  # the rest is the program's answer
        return f"{probe[0]} {LEFT_OUT}"
    if not about or not (_EVENTS.fullmatch(reason) or reason in _STORAGE_EVENTS):
        return message and LEFT_OUT
    return about.removed_from(message)
