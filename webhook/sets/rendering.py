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


class NotRendered(Exception):
    """The text says why."""


OFF = NotRendered("rendering is off")


@dataclass
class Job:
    command: list[str]  # it runs in the folder that holds the files
    files: Mapping[str, bytes]  # by relative path
    in_users_terms: Callable[[str], str] = str  # for a message that names those files


@dataclass
class RenderJob:
    """A kustomization or a chart that mentions hardware."""

    noun: str
    root: str
    files: set[str]
    job: Job | NotRendered
    # The last argument says whether to read the pods that name no hardware too.
    rendered: Callable[[str, bool], ObjectSet]
    unrendered: Callable[[bool], ObjectSet]
    left_out: str = ""  # what even rendering does not show


def run_all(
    plans: list[RenderJob], progress: Callable[[Sequence[Any], str], Iterable[Any]]
) -> Iterator[tuple[RenderJob, Callable[[bool], ObjectSet], str]]:
    """A way to each plan's objects, and what kept us from seeing all of them."""
    if not plans:
        return
    from concurrent.futures import ThreadPoolExecutor

    def attempt(plan: RenderJob) -> str | NotRendered:
        try:
            return _output(plan.job) if isinstance(plan.job, Job) else plan.job
        except NotRendered as obstacle:
            return obstacle

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_AT_ONCE)) as pool:
        for plan, output in zip(progress(plans, "rendering"), pool.map(attempt, plans), strict=True):
            if isinstance(output, str):
                yield plan, partial(plan.rendered, output), plan.left_out
            else:
                yield plan, plan.unrendered, f"not rendered, as {output}"


def _output(job: Job) -> str:
    program = os.path.basename(job.command[0])
    try:
        result = sandbox.run(job.command, job.files)
    except subprocess.TimeoutExpired:
        raise NotRendered(f"{program} took over {sandbox.LONGEST_SECONDS} s") from None
    except OSError as failure:
        raise NotRendered(f"{program} could not run: {failure.strerror}") from None
    if len(result.stdout) >= sandbox.MOST_OUTPUT:
        raise NotRendered(f"what {program} makes of it is past the limit of {sandbox.MOST_OUTPUT >> 20} MiB")
    if result.returncode:
        said = " ".join(result.stderr.decode(errors="replace").split())
        cause = re.split(r"(?i)\berror: ", said, maxsplit=1)[-1].partition(" Use --debug")[0]
        if _OUT_OF_MEMORY.search(said):
            raise NotRendered(f"{program} needs more than {sandbox.MOST_MEMORY >> 30} GiB of memory for it")
        raise NotRendered(f"{program} failed: {shorten(job.in_users_terms(cause), 300)}")
    return result.stdout.decode(errors="replace")
