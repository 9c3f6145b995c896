"""Runs kustomize and helm, several at a time, on copies that hold nothing to fetch or to run."""

import os
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from webhook.sets import sandbox
from webhook.sets.items import ObjectSet
from webhook.text import shorten

_MOST_AT_ONCE = 4  # each may take its whole share of memory
_OUT_OF_MEMORY = re.compile(r"fatal error: .{0,40}(?:out of memory|cannot allocate memory)|pthread_create failed")
_GO_VALUE = re.compile(r"(?:&|\b[a-z]\w*\.[A-Z]\w*|map\[\w+\]any|\[\]any)\{[^{}]*\}|\b0x[0-9a-f]{9,}")
_GO_TYPE = re.compile(r"json: cannot unmarshal (\w+) into Go struct field \w*\.(\S+) of type \S+")
_MOST_READ, _LONGEST_REASON = 20_000, 240


class NotRendered(Exception):
    """A set cannot be rendered. The text says why."""


OFF = NotRendered("rendering is off")


@dataclass
class Invocation:
    command: list[str]  # it runs in the folder that holds the files
    files: Mapping[str, bytes]  # by relative path
    explained: Callable[[str], str]  # turns the program's complaint into a reason, in the user's terms
    seconds: int | None = None  # if it gets less time than usual


@dataclass
class RenderJob:
    """Describes how to render a kustomization or a chart that mentions hardware."""

    noun: str
    root: str
    files: set[str]
    invocation: Invocation | NotRendered
    # The last argument says whether to read the pods that name no hardware too.
    rendered: Callable[[str, bool], ObjectSet]
    unrendered: Callable[[bool], ObjectSet]
    left_out: str = ""  # what even rendering does not show
    failure: str = "not rendered"


def run_all(
    jobs: list[RenderJob], progress: Callable[[Sequence[Any], str], Iterable[Any]]
) -> Iterator[tuple[RenderJob, Callable[[bool], ObjectSet], str]]:
    """Yields a way to each job's objects, and what kept us from seeing all of them."""
    if not jobs:
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_AT_ONCE)) as pool:
        outputs = pool.map(attempt, [job.invocation for job in jobs])
        for job, output in zip(progress(jobs, "rendering"), outputs, strict=True):
            if isinstance(output, str):
                yield job, partial(job.rendered, output), job.left_out
            else:
                yield job, job.unrendered, f"{job.failure}, as {output}"


def attempt(invocation: Invocation | NotRendered) -> str | NotRendered:
    """Returns what the program prints, or why it prints nothing."""
    try:
        return _output(invocation) if isinstance(invocation, Invocation) else invocation
    except NotRendered as obstacle:
        return obstacle


def _output(invocation: Invocation) -> str:
    program = os.path.basename(invocation.command[0])
    try:
        result = sandbox.run(invocation.command, invocation.files, invocation.seconds)
    except subprocess.TimeoutExpired as expired:
        raise NotRendered(f"{program} took over {expired.timeout:.0f} s") from None
    except OSError as failure:
        raise NotRendered(f"{program} could not run: {failure.strerror}") from None
    if len(result.stdout) >= sandbox.MOST_OUTPUT:
        raise NotRendered(f"what {program} makes of it is past the limit of {sandbox.MOST_OUTPUT >> 20} MiB")
    if result.returncode:
        said = " ".join(result.stderr.decode(errors="replace").split())
        cause = re.split(r"(?i)\berror: ", said, maxsplit=1)[-1].partition(" Use --debug")[0]
        if _OUT_OF_MEMORY.search(said):
            raise NotRendered(f"{program} needs more than {sandbox.MOST_MEMORY >> 30} GiB of memory for it")
        raise NotRendered(shorten(_without_go(invocation.explained(shorten(cause, _MOST_READ))), _LONGEST_REASON))
    return result.stdout.decode(errors="replace")


def _without_go(reason: str) -> str:
    """Takes out a crash's stack, Go's types, and dumps of its values, the innermost first."""
    reason = reason.partition(" goroutine ")[0].replace("interface {}", "any")
    reason = _GO_TYPE.sub(r"`\2` takes no \1", reason)
    while (shorter := _GO_VALUE.sub("...", reason)) != reason:
        reason = shorter
    return reason
