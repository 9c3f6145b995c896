"""Explains a container that ran and ended. What we do not recognise is quoted, and never guessed at."""

import re
from collections.abc import Iterator

from webhook.api.diagnosis import last_line
from webhook.fields import Json, dig, text_at
from webhook.text import plural, quote
from webhook.why import errors
from webhook.why.answer import Cause
from webhook.why.errors import Failing
from webhook.why.wording import quotation

_EXCEPTION = re.compile(r"\b[A-Z]\w{0,40}(?:Error|Exception): .*")
_KILLED_BY_PROBE = ("failed liveness probe", "failed startup probe")


def of(failing: Failing, last_run: Json) -> Iterator[Cause]:
    reads, pod, status = failing
    restarts = f", after {plural(status['restartCount'], 'restart')}" if status.get("restartCount") else ""
    code = f" with code {last_run['exitCode']}" if "exitCode" in last_run else ""
    ending = f"exits{code} on {quote(failing.node_name)}{restarts}"
    if last_run.get("reason") == "OOMKilled":
        limit = dig(failing.container, "resources", "limits", "memory")
        at = f"at its memory limit of {limit}" if limit else "when the node ran out of memory; it has no limit"
        message = f"{failing.subject} is `OOMKilled` on {quote(failing.node_name)}{restarts}, {at}"
        yield Cause(
            "out-of-memory", message, "raise its memory request and limit; this is the host's memory, not the GPU's"
        )
        return
    words = reads.evidence.last_words(pod, status)
    known = errors.cause_of(failing, words, ending)
    if known and errors.recognised_in(words):
        yield known
        return
    if probe := _failed_probe(failing):
        step = "give it a `startupProbe` that allows for loading, or mend the probe"
        yield Cause("probe-failing", f"the kubelet kills {failing.subject}{restarts}: {quotation(probe)}", step)
    else:
        id = "injected-container-failing" if failing.name.startswith("hwadmit-") else "container-crashed"
        is_done = (
            "; the pod's `restartPolicy` starts it again, so work that ends belongs in a Job"
            if last_run.get("exitCode") == 0
            else ""
        )
        yield Cause(id, f"{failing.subject} {ending}; {_last_words(words)}{is_done}", f"see {failing.logs}")
    yield from [known] if known else ()  # it was only a warning


def _last_words(words: str) -> str:
    """Quotes the last line, and the first error before it, since a program's last often only refers to that."""
    if not words:
        return "its last words are not known"
    first = _EXCEPTION.search(words.rpartition("\n")[0])
    return f"its last words are {quotation(last_line(words))}" + (
        f", after {quotation(first[0], 240)}" if first else ""
    )


def _failed_probe(failing: Failing) -> str:
    """Gives the probe's failure, if that is why the kubelet last ended the container."""
    place = f"{{{failing.name}}}"
    events = failing.reads.evidence.events_of(failing.pod)
    said = [text_at(one, "message") for one in events if text_at(one, "involvedObject", "fieldPath").endswith(place)]
    kills = [message for message in said if any(words in message for words in _KILLED_BY_PROBE)]
    failures = [message for message in said if message.startswith(("Liveness probe", "Startup probe"))]
    return (failures or kills)[-1] if kills else ""
